import { limits } from 'indextable';
import { describe, expect, test } from 'vitest';
import { collect, openApp, setUps } from '../support/apps.js';
import { eventually, expectError, times } from '../support/outcomes.js';
import { gate, notesIn, recorder, shopWith, statusOf, untilLive, untilStatus } from './shop.js';

describe.for(setUps)('a reaction on the $name', ({ available, fresh }) => {
  test.runIf(available)('handles each event once, in order for each stream, and carries the ids on', async () => {
    const seen = new Map<string, string[]>();
    const app = await openApp(
      shopWith({
        Placed: async ({ streamId, data }, { dispatch }) => {
          await dispatch('Note', { id: streamId, note: data.note });
          seen.set(streamId, [...(seen.get(streamId) ?? []), data.note]);
        },
      }),
      await fresh(),
    );
    const notes = times(5, String);
    const place = (id: string) => notes.map((note) => app.dispatch('Place', { id, note }, { correlationId: id }));
    await Promise.all(times(20, (at) => place(`o${at}`)).flat());
    await untilLive(app);
    expect([...seen.values()]).toEqual(times(20, () => notes));
    expect(await notesIn(app, 'o7')).toEqual(notes);
    const [noted] = await collect(app.read('book-o7'));
    const cause = (await collect(app.export())).find(({ stream }) => stream === 'order-o7');
    expect(noted?.metadata).toEqual({ $correlationId: 'o7', $causationId: cause?.id });
    expect(await app.status()).toMatchObject({ ok: true, reactions: [{ queued: 0, parked: 0 }] });
  });

  test.runIf(available)('gives a retry the first outcome of each send, whatever input it builds', async () => {
    const [keys, outcomes] = [new Set<string>(), [] as unknown[]];
    let tries = 0;
    const app = await openApp(
      shopWith({
        Placed: async (_, { dispatch, schedule, key }) => {
          const note = `try ${++tries}`;
          keys.add(key);
          const refusal = await dispatch('Note', { id: 'shut', note }).catch(({ code, message }) => [code, message]);
          await dispatch('Note', { id: 'shut', note: 'open' });
          outcomes.push([refusal, await dispatch('Note', { id: `b${tries}`, note }, { key: 'own' })]);
          await schedule('Note', { id: 'timed', note }, { at: new Date(Date.now() + (tries === 1 ? 900 : 0)) });
          if (tries < 3) throw new Error('Not yet');
        },
      }),
      await fresh(),
    );
    await app.dispatch('Note', { id: 'shut', note: 'shut' });
    await app.dispatch('Place', { id: 'o1' });
    await eventually(() => expect(tries).toBe(3));
    await untilStatus(app, { state: 'live', nextTimerAt: null });
    expect(keys.size).toBe(1);
    const first = [['rejected', 'The book is shut'], expect.objectContaining({ stream: 'book-b1', revision: 0 })];
    expect(outcomes).toEqual([first, first, first]);
    const notes = await Promise.all(['shut', 'b1', 'b2', 'timed'].map((id) => notesIn(app, id)));
    expect(notes).toEqual([['shut', 'open'], ['try 1'], [], ['try 1']]);
  });

  test.runIf(available).for([
    ['throws', 'No mail today'],
    ['hangs', 'did not finish within 1000 ms'],
    ['is refused', 'The book is shut'],
  ])('parks the stream whose handler %s, until a retry or a discard', async ([fault, error]) => {
    const [handled, signals, faulty] = [[] as string[], [] as AbortSignal[], new Set(['a1', 'b1'])];
    const Placed = async ({ data: { note } }, { dispatch, signal }) => {
      if (faulty.has(note)) {
        signals.push(signal);
        if (fault === 'throws') throw new Error('No mail today');
        await (fault === 'hangs' ? new Promise(() => {}) : dispatch('Note', { id: 'shut' }));
      }
      handled.push(note);
    };
    const app = await openApp(
      shopWith({ Placed }, { attempts: 2, timeout: fault === 'hangs' ? 1_000 : 60_000 }),
      await fresh(),
    );
    await app.dispatch('Note', { id: 'shut', note: 'shut' });
    for (const note of ['a1', 'a2', 'b1', 'b2', 'b3', 'c1']) await app.dispatch('Place', { id: note[0]!, note });
    await untilStatus(app, { state: 'live', parked: 5 });
    expect(handled).toEqual(['c1']);
    expect(signals.map(({ aborted }) => aborted)).toEqual(times(4, () => fault === 'hangs'));
    expect(await app.status()).toMatchObject({
      ok: false,
      ready: true,
      problems: ['Reaction "mailer" has 5 parked events'],
    });
    const parked = app.parked('mailer');
    const [a1, a2, b1, b2] = await collect(parked.list());
    expect([a1, a2]).toMatchObject([
      { id: 'order-a', type: 'Placed', revision: 0, error: expect.stringContaining(error!) },
      { id: 'order-a', revision: 1, error: null },
    ]);

    faulty.delete('a1');
    expect(await parked.retry('a')).toEqual({ parked: 3 });
    expect(await parked.discard(b2!.id, b2!.position)).toMatchObject({ discarded: true });
    await untilStatus(app, { state: 'live', parked: 2 });
    expect(await parked.discard(b1!.id, b1!.position)).toEqual({ parked: 0, discarded: true });
    expect(await parked.discard(b1!.id, b1!.position)).toEqual({ parked: 0, discarded: false });
    await expectError(parked.discard('order-c', b1!.position), 'not-found');
    await untilLive(app);
    expect(handled).toEqual(['c1', 'a1', 'a2', 'b3']);
    expect((await app.status()).ok).toBe(true);
  });
});

test('a slow stream holds up no other, and what waits behind it is read from the log in its turn', async () => {
  const [slow, handled] = [gate(), [] as string[]];
  let streamReads = 0;
  const Placed = async ({ streamId, data }) =>
    void (streamId === 'slow' && (await slow.opened), handled.push(data.note));
  const app = await openApp(shopWith({ Placed }, { start: 'beginning' }), {}, (method, real, args) => {
    if (method === 'readStream' && args[0] === 'order-slow') streamReads++;
    return real(...args);
  });
  await app.import(times(5_000, (at) => ({ stream: 'order-slow', type: 'Placed', data: { note: String(at) } })));
  await app.dispatch('Place', { id: 'quick', note: 'quick' });
  await untilStatus(app, { queued: 5_000, state: 'catching-up' });
  await eventually(() => expect(handled).toEqual(['quick']));
  slow.open();
  await untilLive(app);
  expect(handled).toEqual(['quick', ...times(5_000, String)]);
  expect(streamReads).toBe(9);
});

test('no more streams run at once than `concurrency`', async () => {
  const load = { now: 0, most: 0, done: 0 };
  const Placed = async () => {
    load.most = Math.max(load.most, ++load.now);
    await new Promise((resolve) => setTimeout(resolve, 2));
    [load.now, load.done] = [load.now - 1, load.done + 1];
  };
  const app = await openApp(shopWith({ Placed }, { concurrency: 3 }));
  await Promise.all(times(60, (at) => app.dispatch('Place', { id: `o${at}` })));
  await untilLive(app);
  expect(load).toEqual({ now: 0, most: 3, done: 60 });
});

test('a chain that feeds itself is parked with its cause, even if the handler catches the error', async () => {
  let calls = 0;
  const app = await openApp(
    shopWith({ Placed: (_, { dispatch }) => dispatch('Place', { id: `o${++calls}` }).catch(() => undefined) }),
  );
  await app.dispatch('Place', { id: 'o0' }, { correlationId: 'loop' });
  await untilStatus(app, { state: 'live', parked: 1 });
  expect(calls).toBe(limits.reactionDepth + 1);
  const [parked] = await collect(app.parked('mailer').list());
  expect(parked?.error).toMatch(/greatest depth, 100, so Place was not sent.*"loop"/);
});

test.for([
  ['an input that does not fit', ({ dispatch }) => void dispatch('Note', { id: 7 }), 'Invalid input for Note'],
  ['a command of no listed aggregate', ({ dispatch }) => dispatch('Ship', {}), 'unknown command "Ship"'],
  ['a timer without a time', ({ schedule }) => schedule('Note', { id: 'b' }, { at: new Date(NaN) }), '"at" must be'],
  ['a timer whose input does not fit', ({ schedule }) => schedule('Note', {}, { at: new Date() }), 'Invalid input'],
] as const)('%s fails the handler, whether or not it waits for the send', async ([, send, error]) => {
  const app = await openApp(shopWith({ Placed: (_, context) => send(context) }, { attempts: 1 }));
  await app.dispatch('Place', { id: 'o1' });
  await untilStatus(app, { parked: 1 });
  expect((await collect(app.parked('mailer').list()))[0]?.error).toContain(error);
});

test('a pause waits for the handler under way, lasts through a restart, and loses nothing', async () => {
  const [slow, { calls, on }, options] = [gate(), recorder('Paid'), await setUps[0]!.fresh()];
  const config = shopWith({
    ...on,
    Placed: async () => void (calls.push('began'), await slow.opened, calls.push('ended')),
  });
  const first = await openApp(config, options);
  await first.dispatch('Place', { id: 'o1' });
  await eventually(() => expect(calls).toEqual(['began']));
  setTimeout(slow.open, 300);
  await first.pause('mailer');
  expect(calls).toEqual(['began', 'ended']);
  await first.dispatch('Pay', { id: 'o1' });
  await first.close();

  const second = await openApp(config, options);
  expect(await statusOf(second)).toMatchObject({ state: 'paused', owner: null });
  calls.push('resumed');
  await second.resume('mailer');
  await untilLive(second);
  expect(calls).toEqual(['began', 'ended', 'resumed', 'Paid o1']);
});
