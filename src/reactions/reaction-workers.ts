import pTimeout from 'p-timeout';
import { NEVER } from 'rxjs';
import type { Activities } from '../activity.js';
import type { TestClock } from '../async/test-clock.js';
import type { Clock } from '../cluster/clock.js';
import type { Member, View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import type { Troubles } from '../cluster/troubles.js';
import type { Loader } from '../commands/loader.js';
import { checkpointIn, type Checkpoints } from '../consumers/checkpoints.js';
import { Progress } from '../consumers/progress.js';
import type { Work, Workers } from '../consumers/workers.js';
import type { IndexTableError } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import type { Queries } from '../queries/queries.js';
import type { Store } from '../store/store.js';
import { abilitiesOf, isPausedIn, partitionOfReaction, reactionsIn, workersOf } from './control-items.js';
import type { Reaction } from './define-reaction.js';
import { Performer } from './performer.js';
import { Reactor, type ReactorParts } from './reactor.js';
import type { Sender } from './sender.js';

const EVENTS_PER_BATCH = 200_000;

/** Hands reactions to the workers. Each runs in one process at a time. */
export class ReactionWorkers implements Duty {
  /** The time by which timers are due. */
  readonly now: () => number;
  private readonly performers: readonly Performer[];
  private readonly parts: ReactorParts;
  /** The latest of each reaction. */
  private readonly reactors = new Map<string, Reactor>();

  constructor(
    reactions: readonly Reaction[],
    services: unknown,
    store: Store,
    log: EventLog,
    clock: Clock,
    testClock: TestClock | undefined,
    closing: AbortSignal,
    activities: Activities,
    troubles: Troubles,
    checkpoints: Checkpoints,
    private readonly membership: Membership,
    private readonly workers: Workers,
    sender: Sender,
    { load }: Loader,
    { of: query }: Queries,
  ) {
    // Neither clock alone can then make a timer early.
    this.now = () => testClock?.now() ?? Math.min(Date.now(), clock.now());
    const time = { now: this.now, isHurried: !!testClock };
    const circumstances = { ...time, sender, load, query, services, activities, troubles, closing };
    this.performers = reactions.map((reaction) => new Performer(reaction, circumstances));
    this.parts = { ...time, store, log, checkpoints, jumps: testClock?.moved ?? NEVER };
  }

  tasksFor(view: View): Task[] {
    const started = reactionsIn(view);
    const due = this.performers.filter(({ reaction: { name } }) => started.includes(name) && !isPausedIn(view, name));
    return this.workers.tasksFor(
      view,
      due.map((each) => this.workOf(view, each, started.indexOf(each.reaction.name))),
    );
  }

  /** Puts what this process has just handled in the ledgers. A failure is left to the next commit. */
  async report(): Promise<void> {
    await Promise.allSettled([...this.reactors.values()].map((reactor) => reactor.report()));
  }

  /** Once the app is closing: gives the handlers under way some time, and then ends those that are left. */
  async finish(graceMs: number, reason: IndexTableError): Promise<void> {
    const idle = Promise.all(this.performers.map((performer) => performer.untilIdle()));
    await pTimeout(idle, { milliseconds: graceMs, message: false });
    for (const performer of this.performers) performer.endAll(reason);
  }

  private workOf(view: View, performer: Performer, turn: number): Work {
    const { name } = performer.reaction;
    const partition = partitionOfReaction(performer.reaction);
    const { wanted = [] } = checkpointIn(view, partition) ?? {};
    const skillOf = (member: Member): number =>
      wanted.filter((each) => abilitiesOf(member, name)?.includes(each)).length;
    const able = workersOf(view, name);
    const most = Math.max(...able.map(skillOf));
    return {
      ...{ partition, turn, code: '', isInline: false },
      fits: (member) => able.includes(member) && skillOf(member) === most,
      concerns: (event) => this.reactors.get(name)?.concerns(event) ?? true,
      open: async (checkpoint) => {
        // The lease may have come free because of a pause that the last view did not show yet.
        await this.membership.refresh();
        const reactor = new Reactor(performer, this.parts);
        this.reactors.set(name, reactor);
        return new Progress(reactor, checkpoint, EVENTS_PER_BATCH);
      },
    };
  }
}
