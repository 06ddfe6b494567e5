import { defineAggregate, defineApp, defineEvents, versioned, type Aggregate } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { openApp } from '../support/apps.js';
import { times } from '../support/outcomes.js';
import { stores } from '../support/stores.js';

const Paid = z.object({ amount: z.number() });
const options = { name: 'account', snapshotVersion: 1, state: z.object({ total: z.number() }) };
const account = (events = defineEvents({ Paid }), convert = (amount: number) => amount) =>
  defineAggregate({
    ...{ ...options, events },
    on: { Paid: (state, { data }) => ({ total: (state?.total ?? 0) + convert(data.amount) }) },
  });

const changes: Record<string, [Aggregate, object]> = {
  'an upcaster': [
    account({ Paid: versioned(Paid).upcast(Paid, ({ amount }) => ({ amount: amount * 100 })) as never }),
    { total: 25_000 },
  ],
  'a transform': [
    account({ Paid: z.object({ amount: z.number().transform((n) => n * 100) }) as never }),
    { total: 25_000 },
  ],
  'a helper': [account(undefined, (amount) => amount * 100), { total: 25_000 }],
  'the state': [
    defineAggregate({
      ...{ ...options, events: { Paid }, state: z.object({ cents: z.number() }) },
      on: { Paid: (state, { data }) => ({ cents: (state?.cents ?? 0) + data.amount * 100 }) },
    }),
    { cents: 25_000 },
  ],
};

describe.for(stores.filter(({ available }) => available))('on the $name store', ({ fresh }) => {
  test.for(Object.keys(changes))('a snapshot is dropped after a change to %s', async (change) => {
    const store = fresh();
    const old = await openApp(defineApp({ aggregates: [account()] }), { store });
    await old.import(times(250, () => ({ stream: 'account-a', type: 'Paid', data: { amount: 1 } })));
    expect((await old.load(account(), 'a')).state).toEqual({ total: 250 });

    const [changed, state] = changes[change]!;
    const next = await openApp(defineApp({ aggregates: [changed] }), { store });
    expect((await next.load(changed, 'a')).state).toEqual(state);
  });
});
