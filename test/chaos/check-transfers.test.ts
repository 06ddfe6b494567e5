import type { PortableEvent } from 'indextable';
import { expect, test } from 'vitest';
import { checkEnoughWork, checkTransfers } from './check-transfers.js';

const requested = (token: string, amount = 10, type = 'TransferRequested') => ({
  stream: 'desk-d',
  type,
  data: { token, from: 'a', to: 'b', amount },
});
const entry = (type: string, account: string, transfer: string, more: object = {}) => ({
  stream: `account-${account}`,
  type,
  data: { transfer, amount: 10, ...more },
});
const moved = (token: string, amount = 10) => [
  entry('Debited', 'a', token, { amount }),
  entry('Credited', 'b', token, { amount }),
];
const reminded = (token: string, now = 5) => entry('Reminded', 'b', token, { due: 5, now });
const done = [requested('t'), ...moved('t'), reminded('t')];
const refused = [requested('u'), entry('Refused', 'a', 'u'), reminded('u')];

test('the checker accepts a transfer and a refusal', () => {
  expect([...checkTransfers([...done, ...refused], [])]).toEqual([]);
});

test.for<[string, PortableEvent[]]>([
  ['led to []', [requested('t'), reminded('t')]],
  ['Credited b 10, Debited a 10', [...done, ...moved('t')]],
  ['[Refused a 10, Debited', [...refused, ...moved('u')]],
  ['10 too much', [...refused, entry('Credited', 'b', 'u')]],
  ['10 too little', [requested('t'), entry('Debited', 'a', 't'), reminded('t')]],
  ['overdrew', [requested('t', 101), ...moved('t', 101), reminded('t')]],
  ['led to [], not [Reminded]', [requested('t'), ...moved('t')]],
  ['[Reminded,Reminded]', [...done, reminded('t')]],
  ['not [Audited,Reminded]', [requested('t', 10, 'ExpressRequested'), ...moved('t'), reminded('t')]],
  ['1 ms early', [requested('t'), ...moved('t'), reminded('t', 4)]],
  ['overtook', [requested('t'), ...refused, ...moved('t'), reminded('t')]],
  ['nobody requested', moved('t')],
])('the checker tells of a reaction that goes wrong: "%s"', ([complaint, events]) => {
  expect([...checkTransfers(events, [])]).toContainEqual(expect.stringContaining(complaint));
});

test('the checker tells of a key that changes between tries', () => {
  const calls = ['k', 'l'].map((key) => ({ kind: 'called', token: 't', key, at: 1 }) as const);
  expect([...checkTransfers(done, calls)]).toEqual([expect.stringContaining('different keys')]);
});

test('the checker tells of a run in which the reaction had too little to do', () => {
  const work = { transfers: 500, refusals: 500, timers: 500, repeatedCalls: 3 };
  expect([...checkEnoughWork(work, 500)]).toEqual(['3 repeatedCalls are too few for 500 faults']);
});
