import type { PortableEvent } from 'indextable';
import { OPENING_BALANCE, type TransferRequest } from './bank.js';
import { groupBy } from './group-by.js';
import { only, type Timed } from './journal.js';

/** How much the reaction had to do. */
export type ReactionWork = Readonly<Record<'transfers' | 'refusals' | 'timers' | 'repeatedCalls', number>>;

type Entry = { transfer: string; amount: number; due?: number; now?: number };

/** A run must have one of each kind of work for this many faults, or its finding nothing would mean nothing. */
const FAULTS_PER_WORK: ReactionWork = { transfers: 5, refusals: 20, timers: 4, repeatedCalls: 10 };

const requestsIn = (events: readonly PortableEvent[]) => events.filter(({ stream }) => stream.startsWith('desk-'));
const entriesIn = (events: readonly PortableEvent[]) =>
  events
    .filter(({ stream }) => stream.startsWith('account-'))
    .map(({ stream, type, data }, at) => ({ ...(data as Entry), account: stream.slice('account-'.length), type, at }));

/** Tests what the reaction did against what was requested, once it has nothing left to do. */
export function* checkTransfers(events: readonly PortableEvent[], notes: readonly Timed[]): Generator<string> {
  yield* checkMoney(events);
  yield* checkEffects(events);
  for (const { transfer, type, due = 0, now = 0 } of entriesIn(events)) {
    if (now < due) yield `${transfer} was ${type} ${due - now} ms early`;
  }
  for (const [token, calls] of groupBy(only('called', notes), ({ token }) => token)) {
    if (calls.some(({ key }) => key !== calls[0]!.key)) yield `the tries at ${token} were given different keys`;
  }
}

function* checkMoney(events: readonly PortableEvent[]): Generator<string> {
  const balances = new Map<string, number>();
  let made = 0;
  for (const { account, type, amount, transfer } of entriesIn(events)) {
    const change = { Debited: -amount, Credited: amount }[type] ?? 0;
    const balance = (balances.get(account) ?? OPENING_BALANCE) + change;
    if (change < 0 && balance < 0) yield `${transfer} overdrew ${account}`;
    balances.set(account, balance);
    made += change;
  }
  if (made !== 0)
    yield `money is not conserved: the accounts hold ${Math.abs(made)} too ${made > 0 ? 'much' : 'little'}`;
}

function* checkEffects(events: readonly PortableEvent[]): Generator<string> {
  const effects = groupBy(entriesIn(events), ({ transfer }) => transfer);
  const lastMoveByDesk = new Map<string, number>();
  for (const { stream, type, data } of requestsIn(events)) {
    const { token, from, to, amount } = data as TransferRequest;
    const own = effects.get(token) ?? [];
    effects.delete(token);
    const [moves, timers] = [own.filter(({ due }) => due === undefined), own.filter(({ due }) => due !== undefined)];

    const moved = moves.map((each) => `${each.type} ${each.account} ${each.amount}`).join(', ');
    const allowed = [`Debited ${from} ${amount}, Credited ${to} ${amount}`, `Refused ${from} ${amount}`];
    if (!allowed.includes(moved)) yield `${token} of ${amount} from ${from} to ${to} led to [${moved}]`;

    const fired = timers.map((each) => each.type).sort();
    const set = type === 'ExpressRequested' ? ['Audited', 'Reminded'] : ['Reminded'];
    if (String(fired) !== String(set)) yield `the timers of ${token} led to [${fired}], not [${set}]`;

    if (moves.length === 0) continue;
    if (moves[0]!.at < (lastMoveByDesk.get(stream) ?? 0)) yield `${token} overtook the request before it in ${stream}`;
    lastMoveByDesk.set(stream, moves.at(-1)!.at);
  }
  for (const token of effects.keys()) yield `${token} took effect, and nobody requested it`;
}

export function workIn(events: readonly PortableEvent[], notes: readonly Timed[]): ReactionWork {
  const [entries, calls] = [entriesIn(events), only('called', notes)];
  const count = (...types: string[]) => entries.filter(({ type }) => types.includes(type)).length;
  return {
    transfers: count('Credited'),
    refusals: count('Refused'),
    timers: count('Reminded', 'Audited'),
    repeatedCalls: calls.length - new Set(calls.map(({ token }) => token)).size,
  };
}

export function* checkEnoughWork(work: ReactionWork, faults: number): Generator<string> {
  for (const kind of Object.keys(work) as (keyof ReactionWork)[]) {
    if (work[kind] < Math.floor(faults / FAULTS_PER_WORK[kind])) {
      yield `${work[kind]} ${kind} are too few for ${faults} faults`;
    }
  }
}
