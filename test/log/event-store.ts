import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lock } from 'proper-lockfile';
import { GenericContainer, getContainerRuntimeClient, Wait } from 'testcontainers';
import { spawnLogServer, type RunningLog } from '../support/log-server/spawn-log-server.js';

const IMAGE = 'kurrentplatform/kurrentdb:26.1.1';
const PORT = 2113;

/** The most real server to be had: the one at EVENTSTOREDB_URL, else one in Docker, else the test server. */
export async function startEventStore(): Promise<RunningLog> {
  const url = process.env.EVENTSTOREDB_URL;
  if (url) return { url, stop: await takeTurn() };
  const hasDocker = await getContainerRuntimeClient().then(Boolean, () => false);
  return hasDocker ? startContainer() : spawnLogServer();
}

/** Test files share that server, and each needs to be its only writer. */
function takeTurn(): Promise<() => Promise<void>> {
  const retries = { retries: 400, factor: 1, minTimeout: 250 };
  return lock(join(tmpdir(), 'indextable-eventstoredb'), { realpath: false, stale: 30_000, retries });
}

async function startContainer(): Promise<RunningLog> {
  const container = await new GenericContainer(IMAGE)
    .withEnvironment({ KURRENTDB_INSECURE: 'true', KURRENTDB_CLUSTER_SIZE: '1', KURRENTDB_RUN_PROJECTIONS: 'None' })
    .withExposedPorts(PORT)
    .withWaitStrategy(Wait.forHealthCheck())
    .start();
  return {
    url: `esdb://${container.getHost()}:${container.getMappedPort(PORT)}?tls=false`,
    stop: async () => void (await container.stop()),
  };
}
