import { defineApp, type App } from 'indextable';
import { describe, expect, test } from 'vitest';
import { collect, latest, openApp } from '../support/apps.js';
import {
  added,
  commandsOnly,
  counter,
  counters,
  countersWith,
  UNLUCKY,
  user,
  users,
  usersWith,
} from '../support/domain.js';
import { freshLogServer } from '../support/logs.js';
import { expectError, tally, times } from '../support/outcomes.js';
import { around, failNextCommit, touches } from '../support/store-spies.js';
import { stores } from '../support/stores.js';

const configWith = (options: { inline: boolean; partitions?: number }) =>
  defineApp({ aggregates: [user, counter], projections: [usersWith(options), countersWith(options)] });
const inline = configWith({ inline: true });

const totalOf = async (app: Pick<App, 'query'>, id: string, options = {}) =>
  (await app.query(counters).get(id, { timeout: 60_000, ...options }))?.row.total;

describe.for(stores.filter(({ available, takesInline }) => available && takesInline))('on the $name store', (store) => {
  test('rows and entries commit with the events, so any app finds them at once, with no worker', async () => {
    const options = { store: store.fresh() };
    await (await openApp(inline, options)).close();
    const apps = await Promise.all(times(2, () => openApp(inline, { ...options, workers: false })));
    const commits: boolean[] = [];
    around('commit', async (proceed, batch) => {
      const outcome = await proceed();
      if (outcome === 'committed' && touches(batch, 'byEmail')) commits.push(touches(batch, 'log.pages'));
      return outcome;
    });

    await apps[0]!.dispatch('Register', { id: 'ada', email: '0@x' });
    for (let n = 1; n <= 4; n++) {
      await apps[n % 2]!.dispatch('ChangeEmail', { id: 'ada', email: `${n}@x` });
      for (const app of apps) {
        expect((await app.query(users).index.byEmail.keys()).items).toEqual([{ key: `${n}@x`, count: 1 }]);
      }
    }
    expect(commits).toEqual(times(5, () => true));
  });

  test('a failing handler fails its own command alone, within a group commit', async () => {
    const app = await openApp(configWith({ inline: true, partitions: 2 }), { store: store.fresh() });
    const calls = times(100, (n) => app.dispatch('Add', { id: `${n}`, amount: n % 10 === 3 ? UNLUCKY : 1 }));
    expect(await tally(calls)).toEqual({ ok: 90, 'handler-failed': 10 });
    await expectError(calls[3]!, 'handler-failed', /"counter-3".* projection "counters": unlucky/);

    expect((await app.query(counters).index.byTotal.keys()).items).toEqual([{ key: 1, count: 90 }]);
    expect(await collect(app.export())).toHaveLength(90);
    expect((await app.status()).problems).toEqual([]);
  });

  test.for(['unavailable', 'outcome-unknown'] as const)(
    'a commit that ends as %s counts at most once',
    async (code) => {
      const app = await openApp(inline, { store: store.fresh() });
      await app.dispatch('Add', { id: 'a' });
      failNextCommit('log.pages', code);
      const { ok = 0 } = await tally([app.dispatch('Add', { id: 'a' })]);
      await app.dispatch('Add', { id: 'a' });
      expect(ok).toBe(code === 'unavailable' ? 0 : 1);
      expect(await totalOf(app, 'a')).toBe(2 + ok);
    },
  );

  test('a query waits for what a writer without the projection has appended', async () => {
    const options = { store: store.fresh() };
    const [app, stranger] = [await openApp(inline, options), await openApp(commandsOnly, options)];
    for (let total = 2; total <= 6; total += 2) {
      await app.dispatch('Add', { id: 'a' });
      await stranger.dispatch('Add', { id: 'a' });
      expect(await totalOf(app, 'a')).toBe(total);
    }
  });

  test('a projection moves between inline and asynchronous, and is rebuilt, under writes', async () => {
    const options = { store: store.fresh() };
    let acknowledged = 0;
    /** Runs the work while the app adds to a counter, and checks after each command that it can be read. */
    const underWrites = async <Result>(
      app: App<{ Add: { id: string } }>,
      isInline: boolean,
      work: () => Promise<Result>,
    ) => {
      let isDone = false;
      const write = async () => {
        for (let more = 5; more > 0; more -= Number(isDone)) {
          await app.dispatch('Add', { id: 'a' });
          const least = ++acknowledged;
          expect(await totalOf(app, 'a', isInline ? {} : latest)).toBeGreaterThanOrEqual(least);
        }
      };
      return (await Promise.all([work().finally(() => (isDone = true)), write(), write()]))[0];
    };

    let app = await openApp(configWith({ inline: false }), options);
    for (const isInline of [true, false, true]) {
      const old = app;
      app = await underWrites(old, !isInline, () => openApp(configWith({ inline: isInline }), options));
      await underWrites(app, isInline, () => underWrites(old, !isInline, async () => {}).then(() => old.close()));
      await underWrites(app, isInline, () => app.rebuild(counters));
    }
    expect(await totalOf(app, 'a')).toBe(acknowledged);
    expect(await app.verify(counters)).toMatchObject({ ok: true, rows: 1, entries: 1 });
  });
});

test('a command that an inline handler fails claims no unique key', async () => {
  const strict = {
    ...usersWith({ inline: true }),
    id: ({ streamId }: { streamId: string }) => (streamId === 'bad' ? {} : streamId),
  };
  const app = await openApp(defineApp({ aggregates: [user], projections: [strict] }));
  const calls = ['bad', 'good'].map((id) => app.dispatch('Register', { id, email: 'a@x' }));
  expect(await tally(calls)).toEqual({ 'handler-failed': 1, ok: 1 });
});

test('a handler fails its command also where the page is more than one batch', async () => {
  const app = await openApp(inline, { tuning: { batchEvents: 10 } });
  const calls = times(50, (n) => app.dispatch('Add', { id: `${n}`, amount: n === 40 ? UNLUCKY : 1 }));
  expect(await tally(calls)).toEqual({ ok: 49, 'handler-failed': 1 });
  expect(await app.query(counters).index.byTotal.count(1)).toBe(49);
});

test('an import is projected inline too, and refused if a handler fails', async () => {
  const app = await openApp(inline);
  await app.import(times(10, () => added('a')));
  await expectError(app.import([added('a'), added('a', UNLUCKY)]), 'handler-failed', 'unlucky');
  expect(await totalOf(app, 'a')).toBe(10);
});

test('with EventStoreDB as the log, an inline projection is refused at start', async () => {
  const log = (await freshLogServer()).url;
  await expectError(openApp(inline, { log }), 'invalid-setup', '"users" cannot be inline: no transaction spans');
});
