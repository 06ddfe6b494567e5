import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { afterAll, inject } from 'vitest';
import type { Store } from '../../src/store/store.js';
import type {} from './mongodb-global-setup.js';
import { withDatabase } from './mongodb-servers.js';

export interface TestStore {
  readonly name: 'embedded' | 'mongodb';
  readonly available: boolean;
  /** A new folder, or a URL with a new database. It is removed after the test file. */
  fresh(): string;
  /** Opens the port itself on a target, by default a fresh one. It is closed after the test file at the latest. */
  open(target?: string, processId?: string): Promise<Store>;
}

const mongodbUrl = inject('mongodbUrl');
const folders: string[] = [];
const databases: string[] = [];
const opened: Store[] = [];

export const embedded: TestStore = {
  name: 'embedded',
  available: true,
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

export const stores: readonly TestStore[] = [embedded, mongodb];

function closeLater(store: Store): Store {
  opened.push(store);
  return store;
}

afterAll(async () => {
  await Promise.all(opened.map((store) => store.close()));
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
  if (!mongodbUrl || databases.length === 0) return;
  const client = new MongoClient(mongodbUrl);
  try {
    await Promise.all(databases.map((name) => client.db(name).dropDatabase()));
  } finally {
    await client.close();
  }
});
