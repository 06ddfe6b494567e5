import { isDeepStrictEqual } from 'node:util';
import type { PortableEvent } from 'indextable';
import { only, type Timed } from './journal.js';

// What the joined projections must hold, from a plain fold of the log. It shares no code with them.

export interface Follower {
  readonly id: string;
  readonly count: number;
  readonly total: number;
  readonly leaderId: string;
  readonly leader: { readonly nth: number; readonly amount: number } | null;
}

/** What one query gave, once it had waited for a command. */
export interface JoinedAnswer {
  readonly rows?: readonly (Follower | null)[];
  /** Counters with their own sums. */
  readonly sums?: readonly Pick<Follower, 'id' | 'count' | 'total'>[];
  /** The keys of groups: a leader, and its last event. */
  readonly leaders?: readonly (readonly [string, number])[];
  readonly grandTotal?: { readonly rows: number; readonly events: number };
}

/** A counter after one of its events, which is the log's `at`-th addition. */
interface State extends Omit<Follower, 'leader'> {
  readonly at: number;
  readonly asLeader: Follower['leader'];
}

export class JoinedModel {
  readonly #states = new Map<string, State[]>();
  readonly #additions: number;

  constructor(events: readonly PortableEvent[]) {
    const additions = events.filter(({ type }) => type === 'Added');
    this.#additions = additions.length;
    for (const [at, { stream, data }] of additions.entries()) {
      const id = stream.slice('counter-'.length);
      const { cents, amount = cents / 100 } = data as { cents: number; amount?: number };
      const states = this.#states.get(id) ?? [];
      const [nth, total] = [states.length, (states.at(-1)?.total ?? 0) + amount];
      const asLeader = amount % 5 === 0 ? null : { nth, amount };
      states.push({ at, id, count: nth + 1, total, leaderId: `c${total % 4}`, asLeader });
      this.#states.set(id, states);
    }
  }

  /** At the end of the log, by id. */
  get rows(): Follower[] {
    return [...this.#states.keys()].sort().map((id) => {
      const { count, total, leaderId } = this.#states.get(id)!.at(-1)!;
      return { id, count, total, leaderId, leader: this.#states.get(leaderId)?.at(-1)?.asLeader ?? null };
    });
  }

  /** Each part of an answer must be as it was at the awaited event, or at a later one. */
  *check(notes: readonly Timed[]): Generator<string> {
    for (const { projection, id, revision, answer } of only('joined', notes)) {
      const awaited = this.#states.get(id)?.[revision]?.at ?? Infinity;
      const since = (counter: string) =>
        (this.#states.get(counter) ?? []).filter((_, nth, all) => (all[nth + 1]?.at ?? Infinity) > awaited);
      const ownState = (row: Pick<Follower, 'id' | 'count' | 'total'>) =>
        since(row.id).find(({ count, total }) => count === row.count && total === row.total);
      const isRight = (row: Follower | null) =>
        row !== null &&
        ownState(row)?.leaderId === row.leaderId &&
        since(row.leaderId).some(({ asLeader }) => isDeepStrictEqual(asLeader, row.leader));

      const { rows = [], sums = [], leaders = [], grandTotal } = answer;
      const wrong: unknown[] = [
        ...rows.filter((row) => !isRight(row)),
        ...sums.filter((row) => !ownState(row)),
        ...leaders.filter(([leader, nth]) => !since(leader).some(({ asLeader }) => asLeader?.nth === nth)),
      ];
      if (grandTotal) {
        const { rows, events } = grandTotal;
        if (rows !== this.#states.size || events <= awaited || events > this.#additions) wrong.push(grandTotal);
      }
      if (wrong.length === 0) continue;
      yield `${projection} gave ${JSON.stringify(wrong[0])}, which no replay has from revision ${revision} of ${id} on`;
    }
  }
}
