import fc from 'fast-check';
import { defineApp, type App, type PortableEvent } from 'indextable';
import { describe, expect, test } from 'vitest';
import { latest, openApp } from '../support/apps.js';
import { seed } from '../support/seed.js';
import { around } from '../support/store-spies.js';
import { stores } from '../support/stores.js';
import { expectAnswers, type Tables } from './order-answers.js';
import { anyTablesWith } from './order-tables.js';
import { anyEvent, COMPUTED, JOINS, ordersWith, plainFold, plainJoin, type Streams } from './orders.js';

// A row takes some 1,000 bytes, so the small caches hold a few rows or none.
const anyTuning = fc.record({
  batchEvents: fc.constantFrom(1, 3, 20, 10_000),
  cacheBytes: fc.constantFrom(1, 8_000, 10_000_000),
  rebuildBytes: fc.constantFrom(1, 8_000, 10_000_000),
});

const anyRows = fc.record({
  joins: fc.oneof(fc.subarray(Object.keys(JOINS)), fc.constant(Object.keys(JOINS))),
  partitions: fc.constantFrom(1, 1, 2, 3),
  inline: fc.constantFrom(false, false, true),
});

const anyReleaseWith = (rows: typeof anyRows extends fc.Arbitrary<infer Rows> ? Rows : never) =>
  fc.subarray(Object.keys(COMPUTED)).chain((computed) =>
    fc.record({
      ...{ rows: fc.constant(rows), computed: fc.constant(computed), tuning: anyTuning },
      tables: anyTablesWith([...rows.joins, ...computed]),
    }),
  );

type Release = ReturnType<typeof anyReleaseWith> extends fc.Arbitrary<infer Drawn> ? Drawn : never;

/** Each step appends some events, and does one thing more without waiting for the workers. */
const anyRun = anyRows.chain((rows) => {
  const next = fc.oneof(
    { weight: 4, arbitrary: fc.constantFrom('compare', 'compare', 'rebuild', 'rebuild under writes', 'go on') },
    { weight: 1, arbitrary: fc.record({ restart: anyTuning }) },
    { weight: 2, arbitrary: fc.record({ add: anyReleaseWith(rows), overlaps: fc.boolean() }) },
    { weight: 1, arbitrary: fc.record({ replace: fc.oneof(fc.constant(rows), anyRows).chain(anyReleaseWith) }) },
  );
  const step = fc.record({ events: fc.array(anyEvent, { maxLength: 40, size: 'max' }), next });
  return fc.record({ first: anyReleaseWith(rows), steps: fc.array(step, { minLength: 3, maxLength: 7 }) });
});

function definitionOf({ rows, computed, tables }: Release) {
  const bare = <Table>(named: Record<string, { table: Table }>) =>
    Object.fromEntries(Object.entries(named).map(([name, { table }]) => [name, table]));
  return { ...rows, computed, indexes: bare(tables.indexes), totals: bare(tables.totals) };
}

function merged(old: Release, added: Release): Release {
  const tables: Tables = {
    indexes: { ...old.tables.indexes, ...added.tables.indexes },
    totals: { ...old.tables.totals, ...added.tables.totals },
  };
  const rows = { ...old.rows, joins: [...new Set([...old.rows.joins, ...added.rows.joins])] };
  return { rows, tuning: added.tuning, tables, computed: [...new Set([...old.computed, ...added.computed])] };
}

/** Gives a function that imports the next quarter of the events, and resolves once those have changed the rows. */
function dripOf(events: PortableEvent[], app: App<unknown>) {
  const left = [...events];
  const importSome = async () => {
    const some = left.splice(0, Math.ceil(events.length / 4));
    if (some.length === 0) return false;
    await app.import(some);
    await Promise.all([...'0123'].map((id) => app.query('orders').get(id, latest)));
    return true;
  };
  let last = Promise.resolve(true);
  return () => (last = last.then(importSome));
}

export function testAnyDefinition(runs: Record<(typeof stores)[number]['name'], number>): void {
  describe.for(stores)('on the $name store', (store) => {
    test.runIf(store.available)(
      'any paths, filters, joins and totals equal nested loops, whatever the batches, caches, deploys and rebuilds',
      { timeout: 3_600_000 },
      async () => {
        const done = { answers: 0, writesAmidFills: 0 };
        // So few rows are read in an instant, and left to chance no write would land beside the read.
        let drip: (() => Promise<boolean>) | undefined;
        around('scan', async (proceed, { name }) => {
          if (!name.endsWith('.rows')) return proceed();
          await drip?.();
          const scanned = await proceed();
          if (await drip?.()) done.writesAmidFills++;
          return scanned;
        });

        const property = fc.asyncProperty(anyRun, async ({ first, steps }) => {
          const [target, streams, opened] = [store.fresh(), new Map() as Streams, [] as App<unknown>[]];
          let release = first;
          const start = async () => {
            const inline = release.rows.inline && store.takesInline;
            const config = defineApp({ projections: [ordersWith({ ...definitionOf(release), inline })] });
            opened.push(await openApp(config, { store: target, tuning: release.tuning }));
            return opened.at(-1)!;
          };
          let app = await start();
          const rows = () => plainJoin(streams, definitionOf(release));
          const compare = async () => void (done.answers += await expectAnswers(app, release.tables, rows()));

          /** With an overlap, the old release goes on writing while the new one fills its tables. */
          const deploy = async (next: Release, events: PortableEvent[], overlaps: boolean) => {
            const old = app;
            if (overlaps) drip = dripOf(events, old);
            else await old.close();
            release = next;
            app = await start();
            drip ??= dripOf(events, app);
            const { index, totals } = app.query('orders');
            for (const name in next.tables.indexes) await index[name]!.count([], latest);
            for (const name in next.tables.totals) await totals[name]!.list([], latest);
            while (await drip());
            drip = undefined;
            await old.close();
          };

          try {
            for (const { events, next } of steps) {
              for (const event of events) plainFold(streams, event);
              if (typeof next === 'string') {
                await Promise.all([app.import(events), next === 'rebuild under writes' && app.rebuild('orders')]);
                if (next === 'rebuild') await app.rebuild('orders');
              } else if ('restart' in next) {
                await app.import(events);
                release = { ...release, tuning: next.restart };
                app = await app.close().then(start);
                continue;
              } else if ('add' in next) await deploy(merged(release, next.add), events, next.overlaps);
              else await deploy(next.replace, events, false);
              if (next !== 'go on') await compare();
            }
            await compare();
            expect(await app.verify('orders')).toMatchObject({ ok: true, differences: [] });
            const failing = rows().filter(({ fails }) => fails).length;
            const problems = (await app.status()).problems.filter((problem) => problem.includes('counts as null'));
            expect(problems).toEqual(failing > 0 ? [expect.stringContaining(`for ${failing} row`)] : []);
          } finally {
            drip = undefined;
            await Promise.all(opened.map((each) => each.close()));
          }
        });
        // Without a bias, even the first runs draw large definitions.
        await fc.assert(property, { seed, numRuns: runs[store.name], endOnFailure: true, unbiased: true });
        expect(done.answers).toBeGreaterThan(runs[store.name]);
        expect(done.writesAmidFills).toBeGreaterThan(0);
      },
    );
  });
}
