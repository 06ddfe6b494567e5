import { defineAggregate, defineApp, defineEvents, defineProjection, reject, versioned } from 'indextable';
import { z } from 'zod';
import { bankOf, type OnCall } from './bank.js';
import { followersOf } from './followers.js';
import { peopleOf, person, renewer } from './people.js';
import { SINCE } from './releases.js';

/** All of them exist before the first fault, so an index that lists fewer is half-built. */
export const COUNTERS = Array.from({ length: 60 }, (_, at) => `c${at}`);
export const ADDRESSES = ['ada', 'bob', 'cy', 'di', 'ed'].map((name) => `${name}@example.com`);

const token = z.string();
const address = z.object({ token, email: z.string() });
// `nth` is what the command took the stream's length for, which shows a decision made on a stale state.
const inEuros = z.object({ token, nth: z.number(), amount: z.number() });
const inCents = z.object({ token, nth: z.number(), cents: z.number() });

type Tally = { kind: string; count: number; total: number; trail: number; digit: number };
type User = { email: string };

function countersOf(release: number) {
  const hasCents = release >= SINCE.cents;
  const Added = hasCents
    ? versioned(inEuros).upcast(inCents, ({ amount, ...rest }) => ({ ...rest, cents: amount * 100 }))
    : inEuros;
  const events = defineEvents({ Added: Added as z.ZodType<Record<string, number | string>> });
  const counter = defineAggregate({
    name: 'counter',
    events,
    state: z.object({ count: z.number() }),
    on: { Added: (state) => ({ count: (state?.count ?? 0) + 1 }) },
  }).command('Add', {
    input: z.object({ id: z.string(), token, amounts: z.array(z.number()) }),
    id: ({ id }) => id,
    decide: (state, { token, amounts }) =>
      amounts.map((amount, at) => ({
        type: 'Added',
        data: { token, nth: (state?.count ?? 0) + at, ...(hasCents ? { cents: amount * 100 } : { amount }) },
      })),
  });

  const hasNewTrail = release >= SINCE.newTrail;
  /** `trail` depends on the order of the events. */
  const add = (row: Tally | null, amount: number): Tally => {
    const total = (row?.total ?? 0) + amount;
    const trail = ((row?.trail ?? 0) * (hasNewTrail ? 37 : 31) + amount) % 1_000_003;
    return { kind: 'counter', count: (row?.count ?? 0) + 1, total, trail, digit: total % 10 };
  };
  const tally = (name: string, options: { partitions: number; inline?: boolean }) =>
    defineProjection({
      ...{ name, version: hasNewTrail ? 2 : 1, events, category: 'counter', ...options },
      row: z.object({ kind: z.string(), count: z.number(), total: z.number(), trail: z.number(), digit: z.number() }),
      on: {
        Added: hasCents
          ? (row, { data }) => add(row, Number(data.cents) / 100)
          : (row, { data }) => add(row, Number(data.amount)),
      },
      indexes: {
        byKind: { key: 'kind', copy: 'all' },
        byDigit: { key: 'digit', sort: 'trail' },
        ...(release >= SINCE.newIndex && { byTotal: { key: 'total' } }),
      },
    });
  return { counter, tally, follower: followersOf(release, events) };
}

function usersOf(release: number) {
  const registered = release >= SINCE.rename ? 'UserJoined' : 'UserRegistered';
  const changed = release >= SINCE.corrections ? 'EmailCorrected' : 'EmailChanged';
  const events = defineEvents(
    { [registered]: address, EmailChanged: address, [changed]: address, UserDeleted: z.object({ token }) },
    { renamed: release >= SINCE.rename ? { UserRegistered: 'UserJoined' } : {} },
  );
  const take =
    release >= SINCE.trim
      ? (_: unknown, { data }: { data: unknown }) => ({ email: (data as User).email.trim() })
      : (_: unknown, { data }: { data: unknown }) => ({ email: (data as User).email });
  const on = { [registered]: take, EmailChanged: take, [changed]: take, UserDeleted: () => null };
  const shape = z.object({ email: z.string() });

  const unique = release >= SINCE.uniqueRule ? ({ email: { key: 'email', caseless: true } } as const) : undefined;
  const user = defineAggregate({ name: 'user', events, state: shape, on, unique })
    .command('TakeEmail', {
      input: address.extend({ id: z.string() }),
      id: ({ id }) => id,
      decide: (state, { token, email }) => [{ type: state ? changed : registered, data: { token, email } }],
    })
    .command('DeleteUser', {
      input: z.object({ id: z.string(), token }),
      id: ({ id }) => id,
      decide: (state, { token }) => (state ? [{ type: 'UserDeleted', data: { token } }] : reject('no such user')),
    });
  const users = defineProjection({
    ...{ name: 'users', version: 1, events, category: 'user', partitions: 2, row: shape, on },
    indexes: { byEmail: { key: 'email', caseless: true, unique: true } },
  });
  return { user, users };
}

export function chaosApp(
  takesInline: boolean,
  release: number,
  hasErasures: boolean,
  onCall: OnCall = () => undefined,
) {
  const [{ counter, tally, follower }, { user, users }] = [countersOf(release), usersOf(release)];
  // A rebuild would wipe out the traces of a fault, so no fault rebuilds these projections.
  const [kept, keptJoined] = [tally('kept', { partitions: 3 }), follower('keptJoined', { partitions: 3 })];
  const rebuilt = [tally('rebuilt', { partitions: 2 })];
  if (takesInline) rebuilt.push(tally('inline', { partitions: 1, inline: true }));
  const tallies = [kept, ...rebuilt];
  const rebuiltJoined = follower('rebuiltJoined', { partitions: 2, inline: takesInline });
  const joined = [keptJoined, rebuiltJoined];
  const { desk, account, teller } = bankOf(release, onCall);
  const { people, friends, clubs } = peopleOf(release, takesInline);
  const config = defineApp({
    aggregates: [counter, user, desk, account, person],
    projections: [...tallies, ...joined, users, ...(hasErasures ? [people, friends, clubs] : [])],
    reactions: hasErasures ? [teller, renewer] : [teller],
  });
  const rebuildable = [...rebuilt, rebuiltJoined, users, ...(hasErasures ? [friends, clubs] : [])].map(
    ({ name }) => name,
  );
  return { config, tallies, joined, users, rebuildable, hasErasures };
}

export type ChaosApp = ReturnType<typeof chaosApp>;
