import { defineAggregate, defineEvents, defineProjection, defineReaction, reject } from 'indextable';
import { z } from 'zod';
import { SINCE } from './releases.js';

export const CLUBS = ['chess', 'choir', 'rowing'];
export const SECRETS_PER_CLUB = 12;
const YEAR_MS = 365 * 86_400_000;

/** Personal values have forms of their own, so that they can be found in any text. */
export const secretOf = (token: string) => `secret_${token.replace('/', 'x')}_`;
export const handleOf = (id: string) => `handle_${id}_`;
export const personalValuesIn = (text: string) => [...new Set(text.match(/(secret|handle)_[a-z\d]+_/g))];

/** What a redaction puts in place of a secret, which tells which redaction it was. */
export const blotOf = (token: string) => `redacted by ${token}`;

const change = z.object({ token: z.string(), secret: z.string(), friendId: z.string(), club: z.string() });
const enrolment = change.extend({ handle: z.string() });
export type Details = z.infer<typeof enrolment>;

const events = defineEvents({ Enrolled: enrolment, Changed: change });
const profile = enrolment.pick({ handle: true, secret: true });
type Profile = z.infer<typeof profile>;
const on = {
  Enrolled: (_: unknown, { data }: { data: Profile }) => ({ handle: data.handle, secret: data.secret }),
  Changed: (row: Profile | null, { data }: { data: { secret: string } }) => row && { ...row, secret: data.secret },
};

const unique = { handle: { key: 'handle' } } as const;
export const person = defineAggregate({ name: 'person', events, state: profile, on, unique })
  .command('Enrol', {
    input: enrolment.extend({ id: z.string() }),
    id: ({ id }) => id,
    decide: (state, { id, ...data }) => (state ? reject('enrolled already') : [{ type: 'Enrolled', data }]),
  })
  .command('Change', {
    input: change.extend({ id: z.string() }),
    id: ({ id }) => id,
    decide: (state, { id, ...data }) => (state ? [{ type: 'Changed', data }] : reject('no such person')),
  });

/** Its timers never fire in a run, so each keeps a secret until that is erased. */
export const renewer = defineReaction({
  ...{ name: 'renewer', events, category: 'person', aggregates: [person] },
  on: {
    Enrolled: async ({ streamId, data: { handle, ...data }, recordedAt }, { schedule }) => {
      await schedule('Change', { id: streamId, ...data }, { at: new Date(recordedAt.getTime() + YEAR_MS) });
    },
  },
});

/** A person's secret is in their own row, in the rows of those who name them as a friend, and in their clubs' rows. */
export function peopleOf(release: number, takesInline: boolean) {
  const common = { version: 1, events, category: 'person', partitions: 2 };
  const people = defineProjection({
    ...{ ...common, name: 'people', row: profile, on },
    indexes: { byHandle: { key: 'handle', copy: 'all' } },
  });

  const befriend = (_: unknown, { data }: { data: { friendId: string } }) => ({ friendId: data.friendId });
  const friends = defineProjection({
    ...{ ...common, name: 'friends', inline: takesInline, row: change.pick({ friendId: true }) },
    on: { Enrolled: befriend, Changed: befriend },
    joins: { friend: { from: people, by: 'friendId', copy: ['secret'] } },
    totals: { bySecret: { key: 'friend.secret' } },
  });

  const club = z.object({ visits: z.number(), latest: z.array(z.string()) });
  const visit = (row: z.infer<typeof club> | null, { data }: { data: { secret: string } }) => ({
    visits: (row?.visits ?? 0) + 1,
    latest: [...(row?.latest ?? []), data.secret].slice(-SECRETS_PER_CLUB),
  });
  const clubs = defineProjection({
    ...{ ...common, name: 'clubs', version: release >= SINCE.newClubs ? 2 : 1, row: club },
    id: ({ data }) => data.club,
    on: { Enrolled: visit, Changed: visit },
  });
  return { people, friends, clubs };
}
