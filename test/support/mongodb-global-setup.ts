import { MongoClient } from 'mongodb';
import pRetry from 'p-retry';
import type { TestProject } from 'vitest/node';
import { findMongodbProgram } from './mongodb-programs.js';
import { startReplicaSet, type Deployment } from './mongodb-servers.js';

declare module 'vitest' {
  interface ProvidedContext {
    mongodbUrl: string | null;
  }
}

const NO_MONGODB = 'No MongoDB: set MONGODB_URL, start Docker, or put mongod or micromamba on the PATH.';

export default async function provideMongodb(project: TestProject): Promise<() => Promise<void>> {
  const deployment = fromEnvironment() ?? (await fromDocker()) ?? (await fromPrograms());
  if (!deployment && process.env.CI === 'true') throw new Error(NO_MONGODB);
  if (!deployment) console.warn(`${NO_MONGODB} Its tests are skipped.`);
  project.provide('mongodbUrl', deployment?.url ?? null);
  return async () => deployment?.stop();
}

function fromEnvironment(): Deployment | undefined {
  const url = process.env.MONGODB_URL;
  return url ? { url, stop: async () => undefined } : undefined;
}

async function fromDocker(): Promise<Deployment | undefined> {
  const { GenericContainer, getContainerRuntimeClient, Wait } = await import('testcontainers');
  if (!(await getContainerRuntimeClient().catch(() => undefined))) return undefined;
  // MongoDB 8 does not start on some Linux kernels.
  const container = await new GenericContainer('mongo:7.0')
    .withCommand(['--replSet', 'rs0', '--wiredTigerCacheSizeGB', '1', '--setParameter', 'enableTestCommands=1'])
    .withExposedPorts(27017)
    .withWaitStrategy(Wait.forLogMessage(/Waiting for connections/))
    .start();
  // The member's own address means nothing outside the container.
  const url = `mongodb://${container.getHost()}:${container.getMappedPort(27017)}/?directConnection=true`;
  const client = new MongoClient(url);
  try {
    const admin = client.db('admin');
    await admin.command({ replSetInitiate: { _id: 'rs0', members: [{ _id: 0, host: '127.0.0.1:27017' }] } });
    const becomePrimary = async () => {
      if (!(await admin.command({ hello: 1 })).isWritablePrimary) throw new Error('MongoDB elected no primary.');
    };
    await pRetry(becomePrimary, { retries: 300, factor: 1, minTimeout: 100 });
  } finally {
    await client.close();
  }
  return { url, stop: async () => void (await container.stop()) };
}

async function fromPrograms(): Promise<Deployment | undefined> {
  return findMongodbProgram('mongod') ? startReplicaSet() : undefined;
}
