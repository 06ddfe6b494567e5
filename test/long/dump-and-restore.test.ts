import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { App } from 'indextable';
import { expect, test } from 'vitest';
import { PAGES } from '../../src/log/built-in/pages.js';
import { expectWhole } from '../log/backups.js';
import { startWriter } from '../log/writers.js';
import { latest, openApp } from '../support/apps.js';
import { domain, users } from '../support/domain.js';
import { mongodbProgram } from '../support/mongodb-programs.js';
import { inTheEnd, times } from '../support/outcomes.js';
import { embedded, mongodb } from '../support/stores.js';

// A restore prints a line for each item that a running process has put back before it.
const run = (program: 'mongodump' | 'mongorestore', ...args: string[]) =>
  promisify(execFile)(mongodbProgram(program), args, { maxBuffer: Infinity });

/** Three processes write, and this one projects, before and after the dump and while it runs. */
async function dumpUnderLoad(...args: string[]) {
  const [store, archive] = [mongodb.fresh(), `--archive=${join(embedded.fresh(), 'dump')}`];
  const worker = await openApp(domain, { store });
  const writers = times(3, () => startWriter({ store, callers: 16 }));
  const done = () => writers.flatMap((writer) => writer.done);
  await inTheEnd(() => expect(done().length).toBeGreaterThan(8_000));
  // On a busy machine a dump may end before another command does, and is then taken again.
  const before = await inTheEnd(async () => {
    const earlier = done();
    await run('mongodump', `--uri=${store}`, archive, ...args);
    expect(done().length).toBeGreaterThan(earlier.length);
    return earlier;
  });
  const after = done().length;
  await inTheEnd(() => expect(done().length).toBeGreaterThan(after + 3_000));
  await worker.close();
  return { store, archive, writers, before };
}

async function expectUsable(store: string, ids: string[]): Promise<void> {
  const app = await openApp(domain, { store });
  await expectWhole(app as App, ids);
  await app.dispatch('Register', { id: 'new', email: 'new@x' });
  await app.rebuild(users);
  expect((await app.query(users).index.byEmail.get('new@x', latest))?.id).toBe('new');
  expect(await app.verify(users)).toMatchObject({ ok: true });
}

test.for([
  ['the whole database', []],
  ['one collection after another', ['--numParallelCollections=1']],
  ['the pages alone', [`--collection=${PAGES.name}`]],
] as const)('a dump of %s, taken under load and without --oplog, restores to a whole log', async ([, args]) => {
  const { store, archive, writers, before } = await dumpUnderLoad(...args);
  await Promise.all(writers.map((writer) => writer.kill()));
  const copy = new URL(mongodb.fresh());
  const [from, to] = [new URL(store), copy].map(({ pathname }) => `${pathname.slice(1)}.*`);
  await run('mongorestore', `--host=${copy.host}`, archive, `--nsFrom=${from}`, `--nsTo=${to}`);
  await expectUsable(copy.href, before);
});

test('busy writers under whom a dump is restored are refused, and leave the log whole', async () => {
  const { store, archive, writers, before } = await dumpUnderLoad();
  await run('mongorestore', `--host=${new URL(store).host}`, archive, '--drop');
  await inTheEnd(() => expect(writers.map(({ failures }) => failures.at(-1))).toEqual(times(3, () => 'log-mismatch')));
  const acknowledged = writers.map(({ done }) => done.length);
  await expectUsable(store, before);
  expect(writers.map(({ done }) => done.length)).toEqual(acknowledged);
});
