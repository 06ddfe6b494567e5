import { defineAggregate, defineApp, defineEvents } from 'indextable';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { latest, openApp } from '../support/apps.js';
import { counter, counters, domain, usersWith } from '../support/domain.js';
import { eventually, times } from '../support/outcomes.js';
import { around, meterReads, touches } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';

// What one thing costs must not grow with the number of other things that go on beside it.

test('projections that no command concerns commit far less often than there are commands', async () => {
  const projections = times(50, (at) => usersWith({ name: `idle${at}` }));
  const app = await openApp(defineApp({ aggregates: [counter], projections }));
  const catchUp = () => Promise.all(projections.map((each) => app.query(each).get('', latest)));
  await catchUp();
  let commits = 0;
  around('commit', (proceed, commit) => ((commits += Number(touches(commit, 'control'))), proceed()));
  const startedAt = performance.now();
  for (let at = 0; at < 200; at++) await app.dispatch('Add', { id: 'a' });
  // They take turns by the clock, so a slower machine sees more of them.
  expect(commits).toBeLessThan(50 + (performance.now() - startedAt) / 5);
  await eventually(async () => expect((await app.status()).projections.filter(({ lag }) => lag?.events)).toEqual([]));
});

test('a commit has only the live queries on its keys read again, also in another process', async () => {
  const store = embedded.fresh();
  const writer = await openApp(domain, { store });
  await writer.query(counters).get('', latest);
  const { byTotal } = (await openApp(domain, { store, workers: false })).query(counters).index;
  const seen = new Map<number, string[]>();
  for (let total = 1; total <= 200; total++) {
    const watch = byTotal.watch(total).subscribe(({ items }) =>
      seen.set(
        total,
        items.map(({ id }) => id),
      ),
    );
    onTestFinished(() => watch.unsubscribe());
  }
  const add = async (total: number) => {
    await writer.dispatch('Add', { id: 'a' });
    await eventually(() => expect([seen.get(total - 1) ?? [], seen.get(total)]).toEqual([[], ['a']]));
  };
  await add(1);
  await add(2);
  let scans = 0;
  around(
    'scan',
    (proceed, table, ranges) => ((scans += table.name.includes('byTotal') ? ranges.length : 0), proceed()),
  );
  for (let total = 3; total <= 22; total++) await add(total);
  expect(scans).toBeLessThan(500);
});

test("a thousand waits share each read of another process's checkpoint", async () => {
  const store = embedded.fresh();
  const worker = await openApp(domain, { store });
  await worker.query(counters).get('', latest);
  const app = await openApp(domain, { store, workers: false });
  const { documents } = await meterReads('control')(() =>
    Promise.all(
      times(1_000, async (at) => {
        const { position } = await app.dispatch('Add', { id: `${at}` });
        expect(await app.query(counters).get(at, { ...latest, waitFor: position })).toBeDefined();
      }),
    ),
  );
  expect(documents).toBeLessThan(500);
});

test('a command that takes over many released keys loads their last owner only a few times', async () => {
  const tags = z.object({ tags: z.array(z.string()) });
  const tagged = defineAggregate({
    name: 'tagged',
    events: defineEvents({ Tagged: tags }),
    state: tags,
    on: { Tagged: (_, { data }) => data },
    unique: { tag: { key: 'tags' } },
  }).command('Tag', {
    input: tags.extend({ id: z.string() }),
    id: ({ id }) => id,
    decide: (_, { tags }) => [{ type: 'Tagged', data: { tags } }],
  });
  let loads = 0;
  const app = await openApp(defineApp({ aggregates: [tagged] }), {}, (_, real, args) => {
    if (args[0] === 'tagged-first') loads++;
    return real(...args);
  });
  await app.dispatch('Tag', { id: 'first', tags: times(500, String) });
  await app.dispatch('Tag', { id: 'first', tags: ['kept'] });
  loads = 0;
  await app.dispatch('Tag', { id: 'second', tags: times(500, String) });
  expect(loads).toBeGreaterThan(0);
  expect(loads).toBeLessThan(20);
});
