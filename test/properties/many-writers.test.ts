import { expect, test } from 'vitest';
import { BuiltInLog } from '../../src/log/built-in/built-in-log.js';
import { PAGES } from '../../src/log/built-in/pages.js';
import type { LogEvent } from '../../src/log/event-log.js';
import { START } from '../../src/log/position.js';
import type { Store } from '../../src/store/store.js';
import { Dice } from '../chaos/dice.js';
import { collect } from '../log/events.js';
import { everything } from '../store/fixtures.js';
import { seed } from '../support/seed.js';
import { embedded, stores } from '../support/stores.js';
import { FaultyWriters, REFUSED, withoutPageGuard, type Attempt } from './faulty-writers.js';

// The seed fixes the dice. Which call gets which throw depends on the machine's timing, and the rules hold for any.

/** What a log that took the appends one at a time could never have done. */
function violationsOf(attempts: readonly Attempt[], log: readonly LogEvent[]): string[] {
  const violations: string[] = [];
  const [revisions, placeOf] = [new Map<string, number>(), new Map<string, number>()];
  log.forEach(({ id, stream, revision, type }, at) => {
    if (placeOf.has(id)) violations.push(`${id} is there twice`);
    if (revision !== (revisions.get(stream) ?? -1) + 1) violations.push(`${stream} jumps to revision ${revision}`);
    if (type === REFUSED) violations.push(`${id} got past the inline projection`);
    revisions.set(stream, revision);
    placeOf.set(id, at);
  });
  for (const { parts, outcome } of attempts) {
    const places = parts.flatMap(({ events }) => events.map(({ id }) => placeOf.get(id)));
    const hasRefused = parts.some(({ events }) => events[0]!.type === REFUSED);
    const isAcknowledged = /\d/.test(outcome);
    if (outcome === 'handler-failed' && !hasRefused) violations.push("An append got another one's refusal");
    if (outcome === 'conflict' && parts.every(({ expected }) => expected === 'any'))
      violations.push('A needless conflict');
    if (!isAcknowledged && places.every((place) => place === undefined)) continue;
    if (!isAcknowledged && outcome !== 'outcome-unknown') violations.push(`An append landed after ${outcome}`);
    else if (places.some((place, at) => place !== places[0]! + at)) violations.push(`${outcome} is lost or torn`);
    else if (isAcknowledged && log[places.at(-1)!]!.position !== outcome) violations.push(`${outcome} is elsewhere`);
    else {
      for (const { expected, events } of parts) {
        const { revision } = log[placeOf.get(events[0]!.id)!]!;
        if (expected !== 'any' && revision !== expected + 1) violations.push(`${outcome} did not find its revision`);
      }
    }
  }
  return violations;
}

async function violationsOn(store: Store, writers: FaultyWriters): Promise<string[]> {
  const log = await BuiltInLog.open(store);
  const events = await collect(log.read(START, (await log.head()).position));
  const violations = violationsOf(writers.attempts, events);
  await log.inspect({ repair: false, found: (fault) => void violations.push(fault), pace: async () => undefined });
  await log.close();
  return violations;
}

test.for(stores)(
  'five writers amid crashes, stalls and lost replies make one exact log on $name',
  async (kind, { skip }) => {
    skip(!kind.available);
    const store = await kind.open();
    const writers = new FaultyWriters(store, new Dice(`${seed}/${kind.name}`));
    await writers.run(5, 1_500);
    expect(await violationsOn(store, writers)).toEqual([]);

    const [pages] = await store.scan(PAGES, [{ ...everything, limit: 10_000 }]);
    expect(pages!.items.filter(({ value }) => value.carried).length).toBeGreaterThan(10);
    const outcomes = new Set(writers.attempts.map(({ outcome }) => outcome));
    for (const outcome of ['conflict', 'handler-failed', 'outcome-unknown']) expect(outcomes).toContain(outcome);
  },
);

test("the model notices a store that does not guard a page's key", async () => {
  const store = await embedded.open();
  const writers = new FaultyWriters(withoutPageGuard(store), new Dice(String(seed)));
  const found = await writers
    .run(5, 200)
    .then(() => violationsOn(store, writers))
    .catch((error: Error) => [error.message]);
  expect(found.join()).toMatch(/lost or torn|no longer holds/);
});
