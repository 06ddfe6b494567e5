import type { PortableEvent } from 'indextable';
import { groupBy } from './group-by.js';
import { SECRETS_PER_CLUB, type Details } from './people.js';

// What the log says of people in the end, from a plain fold that shares no code with their projections.

export class PeopleModel {
  readonly erased = new Set<string>();
  /** Only a person's first event has a handle. */
  readonly events: (Details & { readonly id: string })[] = [];

  constructor(log: readonly PortableEvent[]) {
    for (const { stream, type, data } of log.filter(({ stream }) => stream.startsWith('person-'))) {
      const id = stream.slice('person-'.length);
      if (type === '$erased') this.erased.add(id);
      else this.events.push({ ...(data as Details), id });
    }
  }

  /** Each projection's rows, in no order. */
  get rows() {
    const byPerson = groupBy(this.events, ({ id }) => id);
    const people = [...byPerson].map(([id, own]) => ({
      id,
      row: { handle: own[0]!.handle, secret: own.at(-1)!.secret },
    }));
    const friends = [...byPerson].map(([id, own]) => {
      const { friendId } = own.at(-1)!;
      const secret = byPerson.get(friendId)?.at(-1)!.secret;
      return { id, row: { friendId, friend: secret === undefined ? null : { secret } } };
    });
    const clubs = [...groupBy(this.events, ({ club }) => club)].map(([id, visits]) => ({
      id,
      row: { visits: visits.length, latest: visits.slice(-SECRETS_PER_CLUB).map(({ secret }) => secret) },
    }));
    return { people, friends, clubs };
  }
}
