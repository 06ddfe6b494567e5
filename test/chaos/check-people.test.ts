import type { PortableEvent } from 'indextable';
import { expect, test } from 'vitest';
import { PeopleChecker } from './check-people.js';
import { checkItems } from './check-traces.js';
import type { Timed } from './journal.js';
import { blotOf, handleOf, secretOf } from './people.js';
import { PeopleModel } from './people-model.js';

// Each person sends one command, whose token is their id, and all ask for the same handle.
const [HANDLE, SECRET] = [handleOf('ada'), secretOf('ada')];
const sent = (id: string, at: number): Timed => {
  const input = { id, token: id, secret: secretOf(id), handle: HANDLE };
  return { kind: 'sent', lane: '', command: 'Enrol', input, isKeyed: true, at };
};
const enrols = (id: string, at: number): Timed[] => [
  sent(id, at),
  { kind: 'acknowledged', token: id, result: { position: 'a1', stream: `person-${id}`, revision: 0 }, at: at + 1 },
];
const begins = (how: 'erase' | 'redact'): Timed[] => [
  ...enrols('ada', 1),
  { kind: 'amending', how, id: 'ada', token: 't', at: 10 },
];
const ends = (how: 'erase' | 'redact'): Timed[] => [...begins(how), { kind: 'amended', token: 't', at: 20 }];
const shown = (value: string, since: number): Timed => ({ kind: 'shown', source: 'p', since, values: [value], at: 99 });

const enrolled = (id: string, more: object = {}) => ({
  stream: `person-${id}`,
  type: 'Enrolled',
  data: { token: id, secret: secretOf(id), handle: HANDLE, friendId: id, club: 'chess', ...more },
});
const redacted = enrolled('ada', { secret: blotOf('t'), handle: 'hidden' });
const erased = { stream: 'person-ada', type: '$erased', data: {} };

function check(events: PortableEvent[], notes: Timed[], items?: string[]) {
  const model = new PeopleModel(events);
  const checker = new PeopleChecker(notes, model);
  return [...checker.check(), ...(items ? checkItems(items, checker, model) : [])];
}

test.for<[string, ...Parameters<typeof check>]>([
  ['a read that overlaps an erasure', [erased], [...ends('erase'), shown(SECRET, 15)]],
  ['a handle that passes on', [enrolled('bo'), erased], [...ends('erase'), ...enrols('bo', 12), shown(HANDLE, 30)]],
  ['an erasure that never happened', [enrolled('ada')], begins('erase'), [`rows ${SECRET} ${HANDLE}`]],
  ['a redaction that others finished', [redacted], begins('redact'), []],
])('the checker accepts %s', ([, ...run]) => {
  expect(check(...run)).toEqual([]);
});

test.for<[string, ...Parameters<typeof check>]>([
  [`gave ${SECRET}`, [erased], [...ends('erase'), shown(SECRET, 21)]],
  [`gave ${HANDLE}`, [redacted], [...ends('redact'), shown(HANDLE, 21)]],
  ['was sent after ada was erased', [erased], [...ends('erase'), ...enrols('ada', 21)]],
  ['which it was not', [], [sent('ada', 1), { kind: 'failed', token: 'ada', code: 'stream-deleted', at: 2 }]],
  ['two holders', [enrolled('bo'), erased], [...ends('erase'), ...enrols('bo', 5)]],
  ['two holders', [enrolled('ada'), enrolled('bo')], [...begins('erase'), sent('bo', 30)]],
  ['is lost', [enrolled('ada')], ends('erase')],
  ['nobody asked', [erased], enrols('ada', 1)],
  ['is still in the log', [enrolled('ada'), erased], begins('erase')],
  [`has left ${SECRET}`, [enrolled('ada')], ends('redact')],
  ['nobody put there', [redacted], enrols('ada', 1)],
  [`${SECRET} is still in rows`, [erased], begins('erase'), [`rows ${SECRET}`]],
  [`${HANDLE} is still in rows`, [redacted], begins('redact'), [`rows ${HANDLE}`]],
  [`did not find ${SECRET}`, [enrolled('ada')], enrols('ada', 1), [`rows ${HANDLE}`]],
])('the checker tells of an erasure that goes wrong: "%s"', ([complaint, ...run]) => {
  expect(check(...run)).toEqual([expect.stringContaining(complaint)]);
});
