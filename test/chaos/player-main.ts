// One process of a chaos run. Its part comes as JSON in the first argument.
import { createApp, IndexTableError, type App } from 'indextable';
import pRetry from 'p-retry';
import { chaosApp } from './app.js';
import { STUMBLE } from './bank.js';
import { Client } from './client.js';
import { Dice } from './dice.js';
import { Journal } from './journal.js';
import { PeopleClient } from './people-client.js';
import type { Order, Part } from './player.js';

const part: Part = JSON.parse(process.argv[2]!);
const { name, role, seed, store, log, journal: path } = part;
const journal = new Journal(path);
const tables = chaosApp(part.takesInline, part.release, part.hasErasures, (token, key) =>
  journal.write({ kind: 'called', token, key }),
);
const { config } = tables;
const orphaned = () => process.exit(1);
process.on('disconnect', orphaned);

// Small budgets, so that batches are cut, rows fall out of the cache, and rebuilds spill.
const tuning = { batchEvents: 25, cacheBytes: 50_000, rebuildBytes: 10_000 };
const app = await pRetry(() => createApp(config, { store, log, workers: role === 'worker', repair: false, tuning }), {
  retries: Infinity,
  maxTimeout: 1_000,
  shouldRetry: ({ error }) => error instanceof IndexTableError && /unavailable|outcome-unknown/.test(error.code),
});
app.activity.subscribe((activity) => {
  // Workers that are all too old for an event rightly halt, until a newer one comes.
  if (activity.type !== 'halted' || (part.hasDeploys && activity.message.includes('it has version 2'))) return;
  journal.write({ kind: 'violation', message: activity.message });
});
app.activity.subscribe((activity) => {
  if (activity.type !== 'reaction' || activity.outcome === 'ok') return;
  const { outcome, stream, message = '' } = activity;
  // A fault may hold a try up past its timeout, but no send may show it to the handler.
  if (outcome === 'failed' && (message === STUMBLE || message.includes('did not finish within'))) return;
  // A try at an event that is amended meanwhile must not set its timer.
  if (outcome === 'failed' && stream.startsWith('person-') && message === 'Its event was erased or redacted') return;
  journal.write({ kind: 'violation', message: `the reaction ${outcome} at ${stream}: ${message}` });
});

const client = new Client(app as App, tables, part, journal, new Dice(seed));
const people = new PeopleClient(app as App, client, journal, new Dice(`${seed}/people`));
if (role === 'writer' && part.hasErasures) void people.amend(name, log === undefined);
const loops = {
  worker: () => [],
  writer: () => [client.write(`${name}a`), client.write(`${name}b`), part.hasErasures && people.write(`${name}p`)],
  reader: () => [client.read(), client.read(), part.hasErasures && people.read()],
}[role]();

process.on('message', async (order: Order) => {
  if (order !== 'stop') return client.maintain(order.job, order.projection);
  client.isStopping = true;
  await Promise.all(loops);
  // Another process's fault can hold up a write of this one for longer than closing waits. It must end all the same.
  await app.close().catch((error) => {
    if (error.code !== 'unavailable') throw error;
    journal.write({ kind: 'untidyClose', message: error.message });
  });
  process.off('disconnect', orphaned).disconnect();
});
process.send!('ready');
