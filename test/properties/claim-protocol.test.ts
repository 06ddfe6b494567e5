import fc from 'fast-check';
import { defineAggregate, defineEvents } from 'indextable';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { Claims } from '../../src/commands/claims.js';
import { Executor } from '../../src/commands/executor.js';
import { Snapshots } from '../../src/commands/snapshots.js';
import { StreamStates } from '../../src/commands/stream-states.js';
import { TimeLimit } from '../../src/commands/time-limit.js';
import type { UniqueRules } from '../../src/commands/unique-rules.js';
import type { Store } from '../../src/store/store.js';
import { InterleavedLog, type Mishap } from './interleaved-log.js';
import { seed } from '../support/seed.js';

// The schedule alone decides who goes when, so a wait may as well take no time.
vi.mock('node:timers/promises', () => ({ setTimeout: async () => {} }));
vi.mock('p-retry', async (original) => {
  const { default: retry } = await original<typeof import('p-retry')>();
  return { default: (attempt, options) => retry(attempt, { ...options, minTimeout: 0 }) };
});

const NO_OTHER_WRITERS = { catchUp: async () => {} } as UniqueRules;
const KEYS = ['a', 'b'];
const held = z.object({ keys: z.array(z.string()) });
const owner = defineAggregate({
  name: 'owner',
  events: defineEvents({ Holds: held }),
  state: held,
  on: { Holds: (_, { data }) => data },
  unique: { key: { key: 'keys' } },
}).command('Hold', { input: held, id: () => '', decide: (_, data) => [{ type: 'Holds', data }] });

/** Three processes, each of which has some streams hold some keys, one command after another. */
const anyWish = fc.record({ stream: fc.constantFrom('owner-1', 'owner-2', 'owner-3'), keys: fc.subarray(KEYS) });
const anyProcesses = fc.array(fc.array(anyWish, { minLength: 1, maxLength: 3 }), { minLength: 3, maxLength: 3 });
/** Two processes claim one key for one stream at different revisions, and a third wants it too. */
const selfRivals = fc.constant([
  [{ stream: 'owner-1', keys: ['a'] }],
  [[], ['a']].map((keys) => ({ stream: 'owner-1', keys })),
  [{ stream: 'owner-2', keys: ['a'] }],
]);
/** A turn picks among the waiting processes. The highest picks the one that went last, so that they run in bursts. */
const anyTurn = fc.oneof(fc.nat(59), fc.constant(59), fc.constant(59));
const anyScenario = fc.noBias(
  fc.record({
    processes: fc.oneof(anyProcesses, selfRivals),
    schedule: fc.array(anyTurn, { minLength: 97, maxLength: 97 }),
  }),
);
type Wish = { stream: string; keys: string[] };
type Scenario = { processes: Wish[][]; schedule: number[] };

/** Throws if a key ever has two owners, or cannot be had in the end. Gives the number of steps taken. */
async function play({ processes, schedule }: Scenario, withMarkers: boolean, mishap?: Mishap): Promise<number> {
  const problems: unknown[] = [];
  const keysOf = (stream: string) =>
    (log.streams.get(stream)?.findLast(({ type }) => type === 'Holds')?.data as Wish | undefined)?.keys ?? [];
  const ownersOf = (key: string) => [...log.streams.keys()].filter((stream) => keysOf(stream).includes(key));
  let turn = 0;
  const log: InterleavedLog = new InterleavedLog(
    () => schedule[turn++ % schedule.length]! / 60,
    () => KEYS.forEach((key) => ownersOf(key).length > 1 && problems.push(`key ${key} has two owners`)),
    ({ events }) => !withMarkers && events[0]?.type === 'indextable.Marker',
  );
  const start = async (wishes: Wish[]) => {
    const connection = log.connect();
    const states = new StreamStates(connection, new Snapshots({} as Store));
    const executor = new Executor(connection, states, new Claims(connection, states), NO_OTHER_WRITERS);
    for (const { stream, keys } of wishes) {
      const limit = new TimeLimit('Hold');
      // A process that crashes in mid-step would leave the timer behind.
      limit.clear();
      await executor
        .execute({ aggregate: owner, command: owner.commands[0]!, stream, input: { keys }, services: undefined, limit })
        .catch((error) => error.code === 'duplicate-key' || problems.push(error));
    }
  };

  let unfinished = processes.length;
  for (const wishes of processes) void start(wishes).then(() => unfinished--);
  await log.run(mishap);
  if (unfinished > Number(mishap?.kind === 'crash')) problems.push('a process waits for something other than the log');
  const { steps } = log;

  const releases = KEYS.flatMap(ownersOf).map((stream) => ({ stream, keys: [] }));
  void start([...releases, { stream: 'owner-last', keys: KEYS }]);
  await log.run();
  if (keysOf('owner-last').length === 0) problems.push('a key is stuck');
  if (problems.length > 0) throw new Error(`${problems[0]}, after ${JSON.stringify(mishap)}`);
  return steps;
}

async function explore(withMarkers: boolean): Promise<number> {
  let played = 0;
  for (const scenario of fc.sample(anyScenario, { seed, numRuns: Number(process.env.RUNS ?? 200) })) {
    const steps = await play(scenario, withMarkers);
    for (let step = 0; step < steps; step++, played += 2) {
      await play(scenario, withMarkers, { step, kind: 'crash' });
      await play(scenario, withMarkers, { step, kind: 'pause' });
    }
  }
  return played;
}

test('no key ever has two owners or is stuck, with a crash or a long pause at any step', async () => {
  expect(await explore(true)).toBeGreaterThan(5_000);
});

test('without its markers, the protocol gives a key two owners', async () => {
  await expect(explore(false)).rejects.toThrow('has two owners');
});
