import { describe, expect, test } from 'vitest';
import { latest, openApp, setUps } from '../support/apps.js';
import { eventually, expectError } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { expectExact, keepWriting, repeatedly } from '../workers/expectations.js';
import { add, dealt, statusOf, tableOf, talliesWith } from '../workers/tallies.js';
import { gateBuild, gateFill } from './gate.js';

async function deployed(options: { store: string }) {
  const app = await openApp(talliesWith(), options);
  await app.import(dealt(200, 20));
  await expectExact(app);
  return app;
}

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('old and new code run side by side, each on its own generation', async () => {
    const options = await fresh();
    const old = await deployed(options);
    const stopWriting = keepWriting(old, 20);
    const next = await openApp(talliesWith({ version: 2, factor: 10 }), options);
    await tableOf(next).get(0, latest);
    await Promise.all([old.rebuild('tallies'), next.import(dealt(50, 30))]);
    await stopWriting();

    await expectExact(old);
    await expectExact(next, 10);
    expect([(await statusOf(old)).generation, (await statusOf(next)).generation]).toEqual([3, 2]);
  });

  test('while an index is being added, new code keeps the old tables current and reads from them', async () => {
    const options = await fresh();
    await (await deployed(options)).close();
    const gate = gateFill(2);
    const app = await openApp(talliesWith({ withByCount: true }), options);
    const { index } = tableOf(app);
    const stopReading = repeatedly(async () => expect(await index.byKind.count('tally')).toBe(20));
    await gate.reached;
    await app.import([add(0, 999)]);
    await expectExact(app);
    await expectError(index.byCount.ids(11, { timeout: 200 }), 'not-ready', 'Index "byCount"');

    gate.open();
    expect((await index.byCount.ids(11, latest)).items).toEqual(['0']);
    await expectExact(app);
    await stopReading();
  });

  test('a handler that changed without a new version is refused at start', async () => {
    const options = await fresh();
    const app = await deployed(options);
    const refusal = /"tallies".*handler for Added.*raise "version".*make it pure/;
    await expectError(openApp(talliesWith({ factor: 2 }), options), 'invalid-definition', refusal);
    await app.rebuild('tallies');
    await expectError(openApp(talliesWith({ factor: 2, withByCount: true }), options), 'invalid-definition', refusal);
    await expectExact(await openApp(talliesWith(), options));
  });
});

test('a rebuild with the new config, ahead of a deploy, lets new code answer from its first moment', async () => {
  const options = { store: embedded.fresh() };
  await deployed(options);
  const config = talliesWith({ version: 2, factor: 10 });
  const reader = await openApp(config, { ...options, workers: false });
  await expectError(tableOf(reader).get(0, { timeout: 200 }), 'not-ready');
  await reader.rebuild('tallies');
  await expectExact(reader, 10);
});

test('rolled back, old code catches its own generation up', async () => {
  const options = { store: embedded.fresh() };
  await (await deployed(options)).close();
  const next = await openApp(talliesWith({ version: 2, factor: 10 }), options);
  await next.import(dealt(50, 30));
  await expectExact(next, 10);
  await next.close();

  const old = await openApp(talliesWith(), options);
  await expectExact(old);
  expect((await statusOf(old)).generation).toBe(1);
});

test("a first build that is cancelled stays so, and does not fail those who wait for a later one's end", async () => {
  const options = { store: embedded.fresh() };
  await deployed(options);
  const [config, first] = [talliesWith({ version: 2 }), gateBuild(2)];
  const app = await openApp(config, options);
  await first.reached;
  await app.cancelRebuild('tallies');
  first.open();
  await eventually(async () => expect((await statusOf(app)).failure?.code).toBe('aborted'));

  const second = gateBuild(3);
  const building = app.rebuild('tallies');
  await second.reached;
  const other = await openApp(config, { ...options, workers: false });
  const waiting = other.rebuild('tallies');
  await expectError(other.rebuild('tallies', { signal: AbortSignal.timeout(1_500) }), 'aborted', 'signal');
  second.open();
  await Promise.all([building, waiting]);
  await expectExact(other);
});
