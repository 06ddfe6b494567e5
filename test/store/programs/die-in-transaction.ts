import { MongoClient } from 'mongodb';
import { openStore } from '../../../src/store/mongodb/open-store.js';
import type { Writes } from '../../../src/store/store.js';
import { bump, numbered, rows } from '../fixtures.js';

const [url = '', processId = ''] = process.argv.slice(2);
const client = new MongoClient(url, { monitorCommands: true });
const store = await openStore(client.db(), { processId });

client.on('commandStarted', ({ commandName }) => {
  if (commandName === 'commitTransaction') process.kill(process.pid, 'SIGKILL');
});
const writes: Writes[] = [{ table: rows, inserts: numbered(10) }];
await store.commit({ guards: [bump('absent')], writes });
