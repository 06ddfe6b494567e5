import { setTimeout } from 'node:timers/promises';
import { IndexTableError } from 'indextable';
import { expect, test } from 'vitest';
import type { StreamAppend } from '../../src/log/event-log.js';
import { collect, openApp } from '../support/apps.js';
import { logs } from '../support/logs.js';
import { eventually, times } from '../support/outcomes.js';
import { failNextCommit } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';
import { gate, notesIn, recorder, shopWith, statusOf, untilLive, untilStatus, withoutReactions } from './shop.js';

const isReport = (method: string, [parts]: unknown[]) =>
  method === 'append' && (parts as StreamAppend[])[0]!.events[0]!.data.startsWith('{"kind":"report"');

test.for(['unavailable', 'outcome-unknown'] as const)(
  'no handler runs twice when reports fail with %s',
  async (code) => {
    const [{ calls, on }, store] = [recorder('Placed'), embedded.fresh()];
    let reports = 0;
    const app = await openApp(shopWith(on), { store }, (method, real, args) => {
      if (!isReport(method, args) || ++reports % 2 === 0) return real(...args);
      const written = Promise.resolve(code === 'outcome-unknown' && real(...args));
      return written.then(() => Promise.reject(new IndexTableError(code, 'The connection broke')));
    });
    const ids = times(4, (at) => `o${at}`);
    for (const id of ids) {
      await app.dispatch('Place', { id });
      await untilLive(app);
    }
    expect(reports).toBeGreaterThanOrEqual(4);
    await app.close();
    await untilLive(await openApp(shopWith(on), { store }));
    expect(calls).toEqual(ids.map((id) => `Placed ${id}`));
  },
);

test('a timer survives the loss of the commit that would list it', async () => {
  const app = await openApp(
    shopWith({ Placed: (_, { schedule }) => schedule('Note', { id: 'b' }, { at: new Date(Date.now() + 60_000) }) }),
  );
  const fault = failNextCommit('timers', 'unavailable');
  await app.dispatch('Place', { id: 'o1' });
  await untilStatus(app, { state: 'live', nextTimerAt: expect.any(String) });
  expect(fault.happened).toBe(true);
});

test('a send whose reply is lost is repeated without the handler knowing', async () => {
  let [calls, lost] = [0, 0];
  const config = shopWith({ Placed: (_, { dispatch }) => (calls++, dispatch('Note', { id: 'b', note: 'once' })) });
  const app = await openApp(config, {}, (method, real, args) => {
    if (method !== 'append' || !JSON.stringify(args).includes('Noted') || lost++ > 0) return real(...args);
    return (real(...args) as Promise<unknown>).then(() =>
      Promise.reject(new IndexTableError('outcome-unknown', 'Lost')),
    );
  });
  await app.dispatch('Place', { id: 'o1' });
  await untilLive(app);
  expect([calls, lost, await notesIn(app, 'b')]).toEqual([1, 1, ['once']]);
});

/** On EventStoreDB a send's key is appended before its events. The first try here gets no further than that. */
async function withFirstSendCutShort(Placed: Parameters<typeof shopWith>[0]['Placed'], meanwhile = async (_app) => {}) {
  const log = await logs[1]!.fresh();
  const other = await openApp(withoutReactions, { log });
  let isCut = false;
  const app = await openApp(shopWith({ Placed }), { log }, (method, real, args) => {
    const parts = args[0] as StreamAppend[];
    if (method !== 'append' || isCut || parts.length !== 2) return real(...args);
    isCut = true;
    return (real(parts.slice(0, 1)) as Promise<unknown>)
      .then(() => meanwhile(other))
      .then(() => Promise.reject(new Error('The process died')));
  });
  await app.dispatch('Place', { id: 'o1' });
  await untilLive(app);
  return app;
}

test('a send that was cut short is finished with its first input', async () => {
  let tries = 0;
  const app = await withFirstSendCutShort((_, { dispatch }) =>
    dispatch('Note', { id: `b${++tries}`, note: `try ${tries}` }),
  );
  expect([tries, await notesIn(app, 'b1'), await notesIn(app, 'b2')]).toEqual([2, ['try 1'], []]);
});

test('and if that is rejected, so is every later try', async () => {
  const outcomes: string[] = [];
  const app = await withFirstSendCutShort(
    async (_, { dispatch }) => {
      outcomes.push(
        await dispatch('Note', { id: 'b', note: 'late' }).then(
          () => 'ok',
          ({ code }) => code ?? 'died',
        ),
      );
      if (outcomes.length === 2) await dispatch('Note', { id: 'b', note: 'open' }, { key: 'open' });
      if (outcomes.length < 3) throw new Error('Again');
    },
    (app) => app.dispatch('Note', { id: 'b', note: 'shut' }),
  );
  expect([outcomes, await notesIn(app, 'b')]).toEqual([
    ['died', 'rejected', 'rejected'],
    ['shut', 'open'],
  ]);
});

test('a worker that cannot report starts no more handlers', async () => {
  const [outage, slow, calls] = [gate(), gate(), [] as string[]];
  const Placed = async ({ data }) => void (calls.push(data.note), await slow.opened);
  const app = await openApp(shopWith({ Placed }), {}, (method, real, args) => {
    const isHeld = isReport(method, args) && calls.includes('hold');
    return isHeld ? outage.opened.then(() => real(...args)) : real(...args);
  });
  for (const note of ['first', 'second']) await app.dispatch('Place', { id: 'o1', note });
  await untilStatus(app, { queued: 2 });
  calls.push('hold');
  await app.dispatch('Place', { id: 'o2', note: 'unreported' });
  await eventually(() => expect(calls).toContain('unreported'));
  await setTimeout(3_100);
  slow.open();
  await setTimeout(100);
  expect(calls).not.toContain('second');
  outage.open();
  await untilLive(app);
  expect(calls).toContain('second');
});

test('a stream that was parked long ago is found without reading the whole ledger', async () => {
  const store = embedded.fresh();
  const config = shopWith(
    { Placed: ({ streamId }) => streamId === 'bad' && Promise.reject(new Error('No')) },
    { attempts: 1 },
  );
  const app = await openApp(config, { store });
  await app.dispatch('Place', { id: 'bad' });
  await untilStatus(app, { parked: 1 });
  for (let at = 0; at < 150; at++) {
    await app.dispatch('Place', { id: 'good' });
    // An export has the worker report at once.
    await app.export()[Symbol.asyncIterator]().next();
  }
  await app.close();

  const froms: number[] = [];
  const reader = await openApp(config, { store, workers: false }, (method, real, args) => {
    if (method === 'readStream' && String(args[0]).includes('reaction')) froms.push((args[1] as { from: number }).from);
    return real(...args);
  });
  expect(await statusOf(reader)).toMatchObject({ parked: 1 });
  expect(await collect(reader.parked('mailer').list())).toMatchObject([{ id: 'order-bad' }]);
  expect(Math.min(...froms)).toBeGreaterThan(100);
});

test('events that are queued while their stream is being read leave no gap', async () => {
  const [feed, handled] = [gate(), [] as string[]];
  const state = { isFed: true, hasFailed: false, reads: 0 };
  const Placed = ({ data: { note } }) => {
    if (state.hasFailed) return handled.push(note);
    [state.hasFailed, state.isFed] = [true, false];
    throw new Error('So that the next try reads the stream');
  };
  async function* held(batches) {
    for await (const events of batches) yield state.isFed ? events : feed.opened.then(() => events);
  }
  // The read meets the second event before the worker has queued it, and the third afterwards.
  async function* slowly(read) {
    for (const note of ['second', 'third']) await app.dispatch('Place', { id: 'o1', note });
    const events = (await collect(read())).flat();
    yield events.slice(0, 2);
    feed.open();
    await untilStatus(app, { queued: 3 });
    yield events.slice(2);
  }
  const app = await openApp(shopWith({ Placed }), {}, (method, real, args) => {
    if (method === 'follow') return held(real(...args));
    const isRetry = method === 'readStream' && args[0] === 'order-o1' && state.hasFailed && state.reads++ === 0;
    return isRetry ? slowly(() => real(...args)) : real(...args);
  });
  await app.dispatch('Place', { id: 'o1', note: 'first' });
  await eventually(() => expect(handled).not.toEqual([]));
  await untilLive(app);
  expect(handled).toEqual(['first', 'second', 'third']);
});
