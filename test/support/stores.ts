import { randomBytes, randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { afterAll, inject } from 'vitest';
import type { Store } from '../../src/store/store.js';
import type {} from './azure/global-setup.js';
import type {} from './mongodb-global-setup.js';
import { withDatabase } from './mongodb-servers.js';

export interface TestStore {
  readonly name: 'embedded' | 'mongodb' | 'azure';
  readonly available: boolean;
  readonly takesInline: boolean;
  /** A new folder, a URL with a new database, or a connection string with a new prefix. It is removed after the test file. */
  fresh(): string;
  /** Opens the port itself on a target, by default a fresh one. It is closed after the test file at the latest. */
  open(target?: string, processId?: string): Promise<Store>;
}

const mongodbUrl = inject('mongodbUrl');
const azureAccount = inject('azureConnectionString');
const prefixes: string[] = [];
const folders: string[] = [];
const databases: string[] = [];
const opened: Store[] = [];

export const embedded: TestStore = {
  name: 'embedded',
  available: true,
  takesInline: true,
  fresh() {
    folders.push(mkdtempSync(join(tmpdir(), 'indextable-test-')));
    return folders.at(-1)!;
  },
  async open(target = embedded.fresh(), processId = randomUUID()) {
    const { openStore } = await import('../../src/store/embedded/open-store.js');
    return closeLater(await openStore(target, { processId }));
  },
};

export const mongodb: TestStore = {
  name: 'mongodb',
  available: Boolean(mongodbUrl),
  takesInline: true,
  fresh() {
    if (!mongodbUrl) throw new Error('There is no MongoDB: skip this test unless `mongodb.available`.');
    databases.push(`indextable_test_${randomUUID().slice(0, 13)}`);
    return withDatabase(mongodbUrl, databases.at(-1)!);
  },
  async open(target = mongodb.fresh(), processId = randomUUID()) {
    const { openStore } = await import('../../src/store/mongodb/open-store.js');
    return closeLater(await openStore(target, { processId }));
  },
};

export const azure: TestStore = {
  name: 'azure',
  available: true,
  takesInline: false,
  fresh: () => withFreshPrefix(azureAccount),
  async open(target = azure.fresh(), processId = randomUUID()) {
    const { openStore } = await import('../../src/store/azure/open-store.js');
    return closeLater(await openStore(target, { processId }));
  },
};

/** The emulator is slow, so `test:long` runs the tests of every store a second time for it. */
export const stores: readonly TestStore[] = process.env.TEST_STORE === 'azure' ? [azure] : [embedded, mongodb];

export function withFreshPrefix(connectionString: string): string {
  prefixes.push(`test${randomBytes(5).toString('hex')}`);
  return `${connectionString};TablePrefix=${prefixes.at(-1)}`;
}

async function deleteAzureTables(connectionString: string): Promise<void> {
  const { TableServiceClient } = await import('@azure/data-tables');
  const client = TableServiceClient.fromConnectionString(connectionString, { allowInsecureConnection: true });
  for await (const { name = '' } of client.listTables()) {
    if (prefixes.some((prefix) => name.startsWith(prefix))) await client.deleteTable(name);
  }
}

function closeLater(store: Store): Store {
  opened.push(store);
  return store;
}

afterAll(async () => {
  await Promise.all(opened.map((store) => store.close()));
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
  if (prefixes.length > 0) await deleteAzureTables(azureAccount);
  if (!mongodbUrl || databases.length === 0) return;
  const client = new MongoClient(mongodbUrl);
  try {
    await Promise.all(databases.map((name) => client.db(name).dropDatabase()));
  } finally {
    await client.close();
  }
});
