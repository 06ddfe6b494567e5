import { randomUUID } from 'node:crypto';
import { defineAggregate, defineEvents, defineProjection, versioned } from 'indextable';
import { givenLog, givenStream } from 'indextable/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { expectError } from '../support/outcomes.js';
import { add, failOn, talliesWith } from '../workers/tallies.js';

const money = z.object({ amount: z.number() });
const events = defineEvents({
  Paid: versioned(money).upcast(money, ({ amount }) => ({ amount: amount * 100 })),
  Reported: z.object({ amount: z.number(), days: z.number(), ref: z.string().default(randomUUID) }),
});
const shape = z.object({ amount: z.number(), at: z.date() });
const account = defineAggregate({
  ...{ name: 'account', events, state: shape },
  on: { Paid: (_, { data, recordedAt }) => ({ ...data, at: recordedAt }) },
}).command('Report', {
  input: z.object({}),
  id: () => 'a',
  decide: (state, _, { now }) => [
    { type: 'Reported', data: { amount: state!.amount, days: (+now - +state!.at) / 86_400_000 } },
  ],
});
const accounts = defineProjection({
  ...{ name: 'accounts', version: 1, events, category: 'account', row: money },
  on: { Paid: (_, { data }) => data },
});
const now = new Date('2026-01-31');

test.for([
  [{}, 500],
  [{ version: 1 }, 50_000],
] as const)('givenStream and givenLog both read a versioned event with %j as %i', async ([version, amount]) => {
  const paid = { type: 'Paid', data: { amount: 500 }, ...version } as const;
  await givenStream(account, [paid])
    .when('Report', {}, { now })
    .thenEvents([{ type: 'Reported', data: { amount, days: 0 } }]);
  await givenLog(accounts, [{ ...paid, stream: 'account-a' }]).thenRows({ a: { amount } });
});

test('a history may be older than now', () =>
  givenStream(account, [{ type: 'Paid', data: { amount: 1 }, recordedAt: new Date('2026-01-01') }])
    .when('Report', {}, { now })
    .thenEvents([{ type: 'Reported', data: { amount: 1, days: 30 } }]));

test('a type that the code does not know fails the test', async () => {
  const event = { type: 'Payed', data: { amount: 1 }, version: 1 };
  await expectError(givenLog(accounts, [{ ...event, stream: 'account-a' }]).thenRows({}), 'invalid-input', '"Payed"');
  await expectError(givenStream(account, [event]).when('Report', {}).thenRejected(), 'invalid-input', '"Payed"');
});

test('so does an event that is parked', async () => {
  const [tallies] = talliesWith({ onError: 'park', onAmount: failOn(13) }).projections;
  await expect(givenLog(tallies!, [add('a', 13)]).thenRows({})).rejects.toThrow(/parked.*cannot add 13/);
});
