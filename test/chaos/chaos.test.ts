import { expect, test } from 'vitest';
import { hasMongodbPrograms } from '../support/mongodb-programs.js';
import { COUNTERS } from './app.js';
import { checkJournals } from './check-journals.js';
import { replay } from './history.js';
import type { JoinedAnswer } from './joined-model.js';
import type { Timed } from './journal.js';
import { expectToSurvive } from './survival.js';

test('a short chaos run keeps every promise', { timeout: 600_000 }, async () => {
  const store = hasMongodbPrograms() ? 'mongodb' : 'embedded';
  await expectToSurvive({ seed: 1, faults: 12, store, log: 'built-in', members: 1 });
});

const added = (token: string, nth: number) => ({ stream: 'counter-c', type: 'Added', data: { token, amount: 1, nth } });
const took = (id: string, email: string) => ({
  stream: `user-${id}`,
  type: 'UserRegistered',
  data: { token: id, email },
});
const sent = (token: string, at: number): Timed => {
  return { kind: 'sent', lane: '', command: 'Add', input: { id: 'c', token, amounts: [1] }, isKeyed: true, at };
};
const done = (token: string, revision: number, at: number): Timed[] => [
  sent(token, at),
  { kind: 'acknowledged', token, result: { position: 'a1', stream: 'counter-c', revision }, at: at + 1 },
];
const saw = (total: number, sees?: { allBefore: number }): Timed => {
  const row = { kind: 'counter', count: 1, total, trail: 1, digit: 1 };
  return { kind: 'row', projection: 'p', id: 'c', row, sees, at: 99 };
};
const sawJoined = (answer: JoinedAnswer): Timed => {
  return { kind: 'joined', projection: 'p', id: 'c', revision: 1, answer, at: 99 };
};
const both = [added('a', 0), added('b', 1)];
const bothDone = [...done('a', 0, 10), ...done('b', 1, 20)];

test.for<[string, Parameters<typeof replay>[0], Timed[]]>([
  ['is lost', [], done('a', 0, 10)],
  ['2 events in the log, not 1', [added('a', 0), added('a', 1)], done('a', 1, 10)],
  ['took effect', [added('a', 0)], [sent('a', 1), { kind: 'failed', token: 'a', code: 'unavailable', at: 2 }]],
  ['comes after it', both, [...done('b', 1, 10), ...done('a', 0, 20)]],
  ['wrong result', [added('a', 0)], done('a', 5, 10)],
  ['decided at event 0', [added('a', 0), added('b', 0)], [sent('a', 1), sent('b', 1)]],
  ['two owners', [took('a', 'a@x'), took('b', 'A@X')], [sent('a', 1), sent('b', 1)]],
  [
    'two owners',
    [{ ...took('a', 'a@x'), metadata: { release: 0 } }, took('b', 'a@x')],
    [
      sent('a', 1),
      { kind: 'acknowledged', token: 'a', result: { position: 'a1', stream: 'user-a', revision: 0 }, at: 2 },
      sent('b', 3),
    ],
  ],
  ['no replay passes through', both, [...bothDone, saw(2)]],
  ['not yet 1', both, [...bothDone, saw(1, { allBefore: 30 })]],
  [
    'gave ["c",0]',
    both,
    [
      ...bothDone,
      sawJoined({
        leaders: [
          ['c', 1],
          ['c', 0],
        ],
      }),
    ],
  ],
  ['"count":1', both, [...bothDone, sawJoined({ sums: [{ id: 'c', count: 1, total: 1 }] })]],
  ['"events":1', both, [...bothDone, sawJoined({ grandTotal: { rows: 1, events: 1 } })]],
  [
    '"leader":null',
    [{ ...added('z', 0), stream: 'counter-c2' }, ...both],
    [sent('z', 1), ...bothDone, sawJoined({ rows: [{ id: 'c', count: 2, total: 2, leaderId: 'c2', leader: null }] })],
  ],
  ['listed 59', [], [{ kind: 'listing', projection: 'p', entries: COUNTERS.length - 1, at: 1 }]],
])('the checker tells of a run that goes wrong: "%s"', ([complaint, events, notes]) => {
  expect([...checkJournals(notes, replay(events))]).toEqual([expect.stringContaining(complaint)]);
});
