import { CONTROL, type View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Aggregate } from '../commands/define-aggregate.js';
import type { Checkpoints } from '../consumers/checkpoints.js';
import type { Leases } from '../consumers/leases.js';
import { IndexTableError } from '../errors.js';
import { BEGINNING, type EventLog } from '../log/event-log.js';
import { namesOf, unknownName } from '../schemas/check-options.js';
import type { Store } from '../store/store.js';
import { abilitiesOf, partitionOfReaction, pauseKeyOf, reactionsIn } from './control-items.js';
import type { Reaction } from './define-reaction.js';
import type { Ledger } from './ledger.js';
import type { Ledgers } from './ledgers.js';
import { abilityToHandle, abilityToSend } from './subjects.js';
import { discardTimer, TIMER_SET, timerOfStream } from './timer.js';
import { timerTableOf } from './timer-index.js';

/** What a process with this config can do for a reaction. */
export function abilitiesFor(reaction: Reaction, aggregates: readonly Aggregate[]): string[] {
  const commands = aggregates.flatMap((aggregate) => namesOf(aggregate.commands));
  return [...reaction.subjects.map(abilityToHandle), ...commands.map(abilityToSend)];
}

/** Starts, pauses, resumes and drops reactions. */
export class ReactionControls {
  constructor(
    private readonly aggregates: readonly Aggregate[],
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
    private readonly ledgers: Ledgers,
  ) {}

  /** From here on no event of the reaction is missed, whenever a worker comes. */
  async start(reaction: Pick<Reaction, 'name' | 'subjects' | 'start'>): Promise<void> {
    const { header } = await this.ledgers.subscribe(reaction.name, reaction.subjects, reaction.start);
    const partition = partitionOfReaction(reaction);
    if (!(await this.checkpoints.read(partition)))
      await this.checkpoints.create([partition], header.start ?? BEGINNING, '');
  }

  /** Resolves once none of its handlers runs, in any process. */
  async pause(reaction: Reaction): Promise<void> {
    await this.store.commit({ writes: [{ table: CONTROL, updates: [{ key: pauseKeyOf(reaction.name), value: {} }] }] });
    const partition = partitionOfReaction(reaction);
    if (await this.checkpoints.read(partition)) await this.leases.hold([partition], () => undefined);
  }

  /** Also ends the wait for an import that was cut short. */
  async resume({ name }: Reaction): Promise<void> {
    if ((await this.ledgers.read(name)).header.isImporting) {
      await this.ledgers.order(name, { kind: 'import', isUnderWay: false });
    }
    await this.store.commit({ writes: [{ table: CONTROL, deletes: [pauseKeyOf(name)] }] });
    await this.membership.nudge();
  }

  /** Whether the log or the store has anything of it. */
  async has(name: string): Promise<boolean> {
    return (
      !!(await this.checkpoints.read(partitionOfReaction({ name }))) || !!(await this.ledgers.read(name)).header.start
    );
  }

  /** Gives up all the work of a reaction that the config no longer has. Gives the types that it handled. */
  async drop(name: string): Promise<string[]> {
    await this.membership.join();
    const view = await this.membership.refresh();
    if (!(await this.has(name))) throw unknownName('The store', 'reaction', name, reactionsIn(view));
    const user = view.alive.find((member) => abilitiesOf(member, name));
    if (user) throw inUse(name, `process ${user.id} runs it. Stop that first`);
    const { subscriptions } = (await this.ledgers.read(name)).header;
    await this.ledgers.order(name, { kind: 'drop' });
    await this.store.dropTable(timerTableOf(name).name);
    // The checkpoint goes last, so that the status still lists a reaction whose drop was cut short.
    const deletes = [partitionOfReaction({ name }).key, pauseKeyOf(name)];
    await this.store.commit({ writes: [{ table: CONTROL, deletes }] });
    return [...new Set(subscriptions.map(({ type }) => type))];
  }

  /** Gives up the events and due timers that neither this config nor a running process has the code for. */
  async dropUnhandled(reaction: Reaction): Promise<string[]> {
    const { name } = reaction;
    await this.membership.join();
    const [view, ledger] = await Promise.all([this.membership.refresh(), this.ledgers.read(name)]);
    const abilities = this.abilitiesAmong(view, reaction);
    const subjects = ledger.header.subscriptions
      .filter((subject) => !abilities.has(abilityToHandle(subject)))
      .map(({ category, type }) => ({ category, type }));
    const timers = timersLackingIn(ledger, abilities);
    if (subjects.length + timers.length === 0) throw inUse(name, 'the config has it. Take it out of the config first');
    if (subjects.length > 0) await this.ledgers.order(name, { kind: 'unsubscribe', subjects });
    for (const stream of timers) {
      await discardTimer(this.log, stream);
      await this.ledgers.order(name, { kind: 'discard', stream, type: TIMER_SET, revision: 0 });
    }
    return [...new Set(subjects.map(({ type }) => type))];
  }

  private abilitiesAmong({ alive }: View, reaction: Reaction): Set<string> {
    const others = alive.flatMap((member) => abilitiesOf(member, reaction.name) ?? []);
    return new Set([...abilitiesFor(reaction, this.aggregates), ...others]);
  }
}

function timersLackingIn({ queues }: Ledger, abilities: ReadonlySet<string>): string[] {
  return [...queues].flatMap(([stream, { lacks }]) =>
    timerOfStream(stream) && lacks && !abilities.has(lacks) ? stream : [],
  );
}

function inUse(reaction: string, reason: string): IndexTableError {
  return new IndexTableError('invalid-input', `Reaction "${reaction}" is in use: ${reason}`, { details: { reaction } });
}
