import type { PortableEvent } from 'indextable';
import { JoinedModel } from './joined-model.js';
import { PeopleModel } from './people-model.js';
import { SINCE, STEADY_RELEASE } from './releases.js';

// A plain fold of the log, which shares no code with the library or with the app's handlers.

export interface Tally {
  readonly kind: 'counter';
  readonly count: number;
  readonly total: number;
  readonly trail: number;
  readonly digit: number;
}

/** How a user came by an address. */
export interface Holding {
  readonly id: string;
  readonly email: string;
  readonly token: string;
  readonly release: number;
}

export interface History {
  /** Each counter's row after each of its events, as a release folds them. */
  readonly countersIn: (release: number) => Map<string, Tally[]>;
  readonly joined: JoinedModel;
  readonly people: PeopleModel;
  readonly holdings: Map<string, Holding>;
  /** Each time that a writer with the rule gave out an address which, by its own code, another user had. */
  readonly clashes: { readonly gain: Holding; readonly rival: Holding }[];
  /** The events of each command, in the order of the commands' first events. */
  readonly commands: Map<string, { stream: string; nth?: number }[]>;
  readonly violations: string[];
}

type Data = { token: string; amount?: number; cents: number; nth: number; email: string };

export const emailIn = (release: number, email: string) => (release >= SINCE.trim ? email.trim() : email);
export const keyIn = (release: number, email: string) => emailIn(release, email).toLowerCase();

export function replay(events: readonly PortableEvent[]): History {
  const amounts = new Map<string, number[]>();
  const tallies = (factor: number) => new Map([...amounts].map(([id, added]) => [id, talliesOf(added, factor)]));
  const history: Omit<History, 'countersIn'> = {
    joined: new JoinedModel(events),
    people: new PeopleModel(events),
    holdings: new Map(),
    clashes: [],
    commands: new Map(),
    violations: [],
  };
  const { holdings, clashes, commands, violations } = history;
  for (const { stream, type, data, metadata } of events) {
    // What the reaction sent has a checker of its own.
    if (stream.startsWith('account-')) continue;
    if (type === '$erased' && stream.startsWith('person-')) continue;
    const id = stream.slice(stream.indexOf('-') + 1);
    const { token, cents, amount = cents / 100, nth, email } = data as Data;
    const release = Number(metadata?.release ?? STEADY_RELEASE);
    commands.set(token, [...(commands.get(token) ?? []), { stream, nth }]);
    if (stream.startsWith('desk-') || stream.startsWith('person-')) continue;
    if (type === 'Added') {
      const added = amounts.get(id) ?? [];
      if (nth !== added.length) violations.push(`${token} was decided at event ${nth} of ${id}, not ${added.length}`);
      amounts.set(id, [...added, amount]);
      continue;
    }
    const before = holdings.get(id);
    if (holdings.delete(id) === ['UserRegistered', 'UserJoined'].includes(type)) {
      violations.push(`${token} was decided on a stale user`);
    }
    if (type === 'UserDeleted') continue;
    const holdsIt = (holding: Holding) => keyIn(release, holding.email) === keyIn(release, email);
    const isGain = !before || !holdsIt(before);
    const gain = isGain ? { id, email, token, release } : { ...before, email };
    if (isGain && release >= SINCE.uniqueRule) {
      for (const rival of [...holdings.values()].filter(holdsIt)) clashes.push({ gain, rival });
    }
    holdings.set(id, gain);
  }
  const [early, late] = [tallies(31), tallies(37)];
  return { ...history, countersIn: (release) => (release >= SINCE.newTrail ? late : early) };
}

function talliesOf(amounts: readonly number[], factor: number): Tally[] {
  let [total, trail] = [0, 0];
  return amounts.map((amount, at) => {
    total += amount;
    trail = (trail * factor + amount) % 1_000_003;
    return { kind: 'counter', count: at + 1, total, trail, digit: total % 10 };
  });
}
