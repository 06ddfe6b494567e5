import { defineApp, defineEvents, defineProjection, versioned, type App } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { latest, openApp, setUps } from '../support/apps.js';
import { eventually, expectError } from '../support/outcomes.js';

const euros = z.object({ amount: z.number() });
const cents = z.object({ cents: z.number() });
const options = { name: 'balances', version: 1, category: 'account', row: cents } as const;

const oldRelease = (onError?: 'park') => {
  const events = defineEvents({ Paid: euros });
  const balances = defineProjection({
    ...{ ...options, events, onError },
    on: { Paid: (row, { data }) => ({ cents: (row?.cents ?? 0) + data.amount * 100 }) },
  });
  return defineApp({ projections: [balances] });
};
const newRelease = (onError?: 'park') => {
  const events = defineEvents({ Paid: versioned(euros).upcast(cents, ({ amount }) => ({ cents: amount * 100 })) });
  const balances = defineProjection({
    ...{ ...options, events, onError },
    on: { Paid: (row, { data }) => ({ cents: (row?.cents ?? 0) + data.cents }) },
  });
  return defineApp({ projections: [balances] });
};

const oldEvent = { stream: 'account-a', type: 'Paid', data: { amount: 1 } };
const newEvent = { stream: 'account-a', type: 'Paid', data: { cents: 5 }, version: 2 };
const centsIn = async (app: App<unknown>) =>
  (await app.query<{ cents: number }, unknown>('balances').get('a', latest))?.row.cents;
const expectHealthy = (app: App<unknown>) =>
  eventually(async () => expect(await app.status()).toMatchObject({ ok: true, projections: [{ state: 'live' }] }));

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  /** As a standby, the new process is sure to leave the first try to the old one. */
  async function overlapping(onError?: 'park') {
    const places = await fresh();
    const old = await openApp(oldRelease(onError), places);
    await old.import([oldEvent]);
    await centsIn(old);
    return { old, next: await openApp(newRelease(onError), { ...places, workers: 'standby' }) };
  }

  test('a worker that can read a newer event takes over from one that cannot, and no query fails', async () => {
    const { old, next } = await overlapping();
    await next.import([newEvent, oldEvent]);
    expect([await centsIn(next), await centsIn(old)]).toEqual([205, 205]);
    await old.close();
    await next.import([newEvent]);
    expect(await centsIn(next)).toBe(210);
    await expectHealthy(next);
  });

  test('what an old worker has parked is folded once a newer one has the partition', async () => {
    const { old, next } = await overlapping('park');
    await next.import([newEvent, oldEvent]);
    await expectError(centsIn(old), 'parked');
    await old.close();
    await expectHealthy(next);
    expect(await centsIn(next)).toBe(205);
  });

  test('a first build that fails in old code is tried by a newer worker that is already running', async () => {
    const places = await fresh();
    const writer = await openApp(newRelease(), { ...places, workers: false });
    await writer.import([newEvent]);
    const old = await openApp(oldRelease(), places);
    await expectError(centsIn(old), 'halted', 'version 2');
    const next = await openApp(newRelease(), { ...places, workers: 'standby' });
    await eventually(async () => expect((await next.status()).projections[0]?.state).toBe('halted'));
    await old.close();
    await expectHealthy(next);
    expect(await centsIn(next)).toBe(5);
  });

  test('a projection halts once every worker has failed', async () => {
    const places = await fresh();
    const [one, other] = [await openApp(oldRelease(), places), await openApp(oldRelease(), places)];
    await centsIn(one);
    await one.import([newEvent], { unchecked: true });
    await expectError(centsIn(other), 'halted', 'version 2');
  });
});
