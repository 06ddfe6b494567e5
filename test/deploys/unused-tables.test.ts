import { defineApp } from 'indextable';
import { describe, expect, test } from 'vitest';
import { cliOn, SHOP } from '../cli/cli.js';
import { served } from '../http/served.js';
import { generationsIn } from '../rebuild/generations.js';
import { collect, latest, openApp } from '../support/apps.js';
import { HOUR, shiftClock } from '../support/clock.js';
import { expectError } from '../support/outcomes.js';
import { embedded, stores } from '../support/stores.js';
import { expectExact } from '../workers/expectations.js';
import { add, dealt, failOn, tableOf, talliesWith } from '../workers/tallies.js';

async function visit(store: string, version = 1) {
  const app = await openApp(talliesWith({ version }), { store, repair: false });
  await app.import(dealt(10, 10));
  await expectExact(app);
  await app.close();
}

describe.for(stores.filter(({ available }) => available))('on the $name store', (kind) => {
  test('a projection that the config no longer has is listed, and drop leaves nothing of it', async () => {
    const store = kind.fresh();
    const parking = talliesWith({ onError: 'park', onAmount: failOn(13) });
    const old = await openApp(parking, { store });
    const { position } = await old.import([add('a', 13)]);
    await tableOf(old).index.byKind.count([], latest);
    await old.parked('tallies').discard('a', position);
    await old.pause('tallies');
    const app = await openApp(defineApp({}), { store });
    expect((await app.status()).unused).toEqual([]);
    await expectError(app.drop('tallies'), 'invalid-input', 'runs it');
    await expectError(old.drop('tallies'), 'invalid-input', 'the config has it');
    await expectError(app.drop('talies'), 'not-found', 'tallies');
    await old.close();

    const tables = expect.arrayContaining(['indextable.tallies.g1.rows']);
    expect((await app.status()).unused).toEqual([
      { projection: 'tallies', generation: 1, lastUsed: expect.any(String), tables },
    ]);
    expect(await app.drop('tallies')).toEqual({ generations: [1] });
    expect([await (await generationsIn(kind, store))(), (await app.status()).unused]).toEqual([[], []]);
    expect(await app.drop('tallies')).toEqual({ generations: [] });
    // Neither its pause nor its discard falls to the next projection of that name.
    await expectExact(await openApp(talliesWith(), { store }));
  });
});

test('a reader that is in no view never takes a dropped table for empty', async () => {
  const store = embedded.fresh();
  await visit(store);
  const reader = await openApp(talliesWith(), { store, workers: false });
  expect(await collect(tableOf(reader).scan())).toHaveLength(10);
  await (await openApp(defineApp({}), { store })).drop('tallies');
  await expectError(tableOf(reader).get(0, { timeout: 100 }), 'not-ready');
});

test('a generation that was rolled back goes after a day, as an old one does', async () => {
  const store = embedded.fresh();
  const generations = await generationsIn(embedded, store);
  for (const version of [1, 2]) await visit(store, version);
  shiftClock(23 * HOUR);
  await visit(store, 1);
  expect(await generations()).toEqual([1, 2]);
  const app = await openApp(talliesWith(), { store, workers: false });
  expect((await app.status()).unused).toMatchObject([{ projection: 'tallies', generation: 2 }]);

  shiftClock(2 * HOUR);
  await visit(store, 1);
  expect(await generations()).toEqual([1]);
});

test('the CLI and HTTP list and drop unused tables', async () => {
  const [cli, store] = [cliOn(SHOP), embedded.fresh()];
  await Promise.all([visit(cli.store), visit(store).then(() => visit(store, 2))]);
  expect((await cli(['status'])).stdout).toMatch(/indextable drop[^]*tallies +1/);
  const { post } = await served(talliesWith(), { admin: true }, { store });
  const [text, reply] = await Promise.all([cli.text(['drop', 'tallies']), post('/drop', { projection: 'tallies' })]);
  expect([text, reply.body]).toEqual(['Dropped 1 generation of tallies.\n', { generations: [2] }]);
});
