import { defineApp, IndexTableError, limits } from 'indextable';
import type { Observable } from 'rxjs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { latest, openApp, setUps } from '../support/apps.js';
import { added, counter, counters, countersWith, domain } from '../support/domain.js';
import { eventually, times } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { library, openLibrary, removed, saved, shelf, books } from './library.js';

/** The ids on each page so far, and how the watch ended. */
function record(pages: Observable<{ items: { id: string }[] }>) {
  const seen = {
    pages: [] as string[][],
    end: undefined as string | undefined,
    stop: () => subscription.unsubscribe(),
  };
  const subscription = pages.subscribe({
    next: ({ items }) => seen.pages.push(items.map(({ id }) => id)),
    error: (error) => (seen.end = error.code),
    complete: () => (seen.end = 'complete'),
  });
  onTestFinished(seen.stop);
  return seen;
}

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a watch in another app gives the page now and after each change to it, through a rebuild', async () => {
    const options = await fresh();
    const { app, write } = await openLibrary(options);
    const reader = await openApp(library, { ...options, workers: false });
    const seen = record(reader.query(books).index.lent.watch('Austen', latest));
    await eventually(() => expect(seen.pages).toEqual([['pride']]));

    await write(removed('strasse'));
    await write(saved('emma', { ...shelf.emma, state: 'out' }));
    await eventually(() => expect(seen.pages).toEqual([['pride'], ['emma', 'pride']]));

    await app.rebuild(books);
    await write(removed('pride'));
    await eventually(() => expect(seen.pages).toEqual([['pride'], ['emma', 'pride'], ['emma']]));
    await reader.close();
    expect(seen.end).toBe('complete');
  });
});

test('a watch that is slow to read skips to the latest page', async () => {
  const app = await openApp(domain);
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  let reads = 0;
  around('scan', async (proceed, table) => {
    const entries = await proceed();
    if (table.name.includes('byTotal')) await (reads++, released);
    return entries;
  });
  const seen = record(app.query(counters).index.byTotal.watch(1));
  await eventually(() => expect(reads).toBe(1));
  for (let id = 0; id < 10; id++) await app.import([added(id)]).then(() => app.query(counters).get(id, latest));

  release();
  await eventually(() => expect(seen.pages).toEqual([[], times(10, String)]));
  expect(reads).toBeLessThanOrEqual(3);
});

test('a watch goes on after the store was out of reach', async () => {
  const { index } = await openLibrary();
  let failures = 2;
  around('scan', (proceed, table) =>
    table.name.includes('lent') && failures-- > 0
      ? Promise.reject(new IndexTableError('unavailable', 'down'))
      : proceed(),
  );
  const seen = record(index.lent.watch('Austen'));
  await eventually(() => expect(seen.pages).toEqual([['pride']]));
});

test('a watch on an inline projection outlasts a time in which that is behind', async () => {
  const options = await setUps[0]!.fresh();
  const config = defineApp({ aggregates: [counter], projections: [countersWith({ inline: true })] });
  await (await openApp(config, options)).close();
  await (await openApp(defineApp({ aggregates: [counter] }), options)).dispatch('Add', { id: 'a' });
  const { byTotal } = (await openApp(config, { ...options, workers: false })).query(counters).index;

  const seen = record(byTotal.watch(1, { timeout: 20 }));
  await expect(byTotal.list(1, { timeout: 200 })).rejects.toMatchObject({ code: 'timeout' });
  await openApp(config, options);
  expect(seen.end).toBeUndefined();
  await eventually(() => expect(seen.pages).toEqual([['a']]));
});

test('a signal ends a watch at once, also when nothing changes', async () => {
  const { index } = await openLibrary();
  const controller = new AbortController();
  const seen = record(index.lent.watch('Austen', { signal: controller.signal }));
  await eventually(() => expect(seen.pages).toHaveLength(1));
  controller.abort();
  expect(seen.end).toBe('aborted');
});

test('a watch fails on options that a query would refuse, and on a wait that times out', async () => {
  const { index } = await openLibrary();
  const wrong = [{ limit: 0 }, { signal: 'stop' as never }, null as never, { waitFor: 'c999', timeout: 20 }];
  const seen = wrong.map((options) => record(index.lent.watch('Austen', options)));
  await eventually(() => expect(seen.map(({ end }) => end)).toEqual([...times(3, () => 'invalid-input'), 'timeout']));
});

test('only so many watches may be open at once', async () => {
  const { index } = await openLibrary();
  const open = times(limits.liveQueries, () => record(index.lent.watch('Austen')));
  expect(record(index.lent.watch('Austen')).end).toBe('overloaded');

  open[0]!.stop();
  const admitted = record(index.lent.watch('Austen'));
  await eventually(() => expect(admitted.pages).toEqual([['pride']]));
});
