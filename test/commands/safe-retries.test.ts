import { randomUUID } from 'node:crypto';
import { defineApp, IndexTableError } from 'indextable';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { collect, openApp, setUps } from '../support/apps.js';
import { commandsOnly, counter } from '../support/domain.js';
import { freshLogServer } from '../support/logs.js';
import { expectError, times } from '../support/outcomes.js';
import { around, failNextCommit, touches } from '../support/store-spies.js';
import { mongodb, stores } from '../support/stores.js';
import { proxyMongodb } from '../support/tcp-proxy.js';

const keyed = { idempotencyKey: 'payment-1' };

describe.for(setUps.filter(({ available }) => available))('an idempotency key, with the $name', ({ fresh }) => {
  test('gives the first result again, after later commands and a restart', async () => {
    const options = await fresh();
    const app = await openApp(commandsOnly, options);
    const first = await app.dispatch('Note', { id: 'a', notes: [{ x: 1, y: 2 }, {}] }, keyed);
    await app.dispatch('Add', { id: 'a' });
    expect(await app.dispatch('Note', { notes: [{ y: 2, x: 1 }, {}], id: 'a' }, keyed)).toEqual(first);
    await app.close();

    const restarted = await openApp(commandsOnly, options);
    expect(await restarted.dispatch('Note', { id: 'a', notes: [{ x: 1, y: 2 }, {}] }, keyed)).toEqual(first);
    expect(await collect(restarted.export())).toHaveLength(3);
  });

  test('takes effect once when several apps send it at once, even if each makes up another id', async () => {
    const options = await fresh();
    const opening = counter.command('Open', {
      input: z.object({}),
      id: () => randomUUID(),
      decide: () => [{ type: 'Added', data: { amount: 1 } }],
    });
    const apps = await Promise.all(times(3, () => openApp(defineApp({ aggregates: [opening] }), options)));
    const results = await Promise.all(times(12, (n) => apps[n % 3]!.dispatch('Open', {}, keyed)));
    expect(results).toEqual(times(12, () => results[0]));
    expect(await collect(apps[0]!.export())).toHaveLength(1);
  });

  test('answers before decide or expectedRevision could refuse the repeat', async () => {
    const app = await openApp(commandsOnly, await fresh());
    const register = () => app.dispatch('Register', { id: 'ada', email: 'a@x' }, { ...keyed, expectedRevision: -1 });
    expect(await register()).toEqual(await register());
  });

  test('is an error with another input or command', async () => {
    const app = await openApp(commandsOnly, await fresh());
    await app.dispatch('Add', { id: 'a' }, keyed);
    await expectError(app.dispatch('Add', { id: 'a', amount: 2 }, keyed), 'idempotency-conflict');
    await expectError(app.dispatch('Add', { id: 'b' }, keyed), 'idempotency-conflict');
    await expectError(app.dispatch('Delete', { id: 'a' }, keyed), 'idempotency-conflict');
  });

  test('is used up by a command that changed nothing, but not by a refused one', async () => {
    const app = await openApp(commandsOnly, await fresh());
    const change = () => app.dispatch('ChangeEmail', { id: 'ada', email: 'a@x' }, keyed);
    await expectError(change(), 'rejected');
    await app.dispatch('Register', { id: 'ada', email: 'a@x' });
    const first = await change();
    await app.dispatch('ChangeEmail', { id: 'ada', email: 'b@x' });
    expect(await change()).toEqual(first);
    expect(await collect(app.export())).toHaveLength(2);
  });
});

test('a key with input that JSON cannot hold is refused as invalid', async () => {
  const app = await openApp(commandsOnly);
  const input = { id: 'a', self: {} };
  await expectError(app.dispatch('Add', Object.assign(input, { self: input }), keyed), 'invalid-input');
});

describe('when the reply to a commit is lost, the command takes effect once', () => {
  test.for(stores.filter(({ available }) => available))(
    'and the caller learns so, on the $name store',
    async (store) => {
      const app = await openApp(commandsOnly, { store: store.fresh() });
      const fault = failNextCommit('log.pages', 'outcome-unknown');
      expect(await app.dispatch('Add', { id: 'a' })).toMatchObject({ revision: 0 });
      expect(fault.happened).toBe(true);
      expect(await app.load(counter, 'a')).toEqual({ state: { total: 1 }, revision: 0 });
    },
  );

  test('also if it was the request that got lost, and another app wrote meanwhile', async () => {
    const store = stores[0]!.fresh();
    const [app, other] = [await openApp(commandsOnly, { store }), await openApp(commandsOnly, { store })];
    let isLost = false;
    around('commit', async (proceed, batch) => {
      if (isLost || !touches(batch, 'log.pages')) return proceed();
      isLost = true;
      await other.dispatch('Add', { id: 'a', amount: 10 });
      throw new IndexTableError('outcome-unknown', 'The connection broke');
    });
    await app.dispatch('Add', { id: 'a' });
    expect(await app.load(counter, 'a')).toEqual({ state: { total: 11 }, revision: 1 });
  });

  test.runIf(mongodb.available)('on the wire to MongoDB', async () => {
    const proxy = await proxyMongodb(mongodb.fresh());
    onTestFinished(() => proxy.close());
    const app = await openApp(commandsOnly, { store: proxy.url });
    let isHealed = false;
    proxy.onRequest('"Added"', () => {
      proxy.dropReplies();
      setTimeout(() => (proxy.heal(), (isHealed = true)), 300);
    });
    expect(await app.dispatch('Add', { id: 'a' })).toMatchObject({ revision: 0 });
    expect(isHealed).toBe(true);
    expect(await collect(app.export())).toHaveLength(1);
  });

  test('on the wire to EventStoreDB, for its key, its claim and its events alike', async () => {
    const server = await freshLogServer();
    const app = await openApp(commandsOnly, { log: server.url });
    await app.dispatch('Register', { id: 'bob', email: 'b@x' });
    server.faults.inject('append', 'lose-reply', 4);

    const result = await app.dispatch('Register', { id: 'ada', email: 'a@x' }, keyed);
    expect(await collect(app.read('user-ada'))).toMatchObject([result]);
    expect(await app.dispatch('Register', { id: 'ada', email: 'a@x' }, keyed)).toEqual(result);
  });
});

test('a command that could not be written says so, and may be sent again', async () => {
  const app = await openApp(commandsOnly);
  failNextCommit('log.pages', 'unavailable');
  await expectError(app.dispatch('Add', { id: 'a' }, keyed), 'unavailable');
  expect(await app.dispatch('Add', { id: 'a' }, keyed)).toMatchObject({ revision: 0 });
});
