import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import { delay, firstValueFrom, map, race } from 'rxjs';
import { whenAborted } from '../async/when-aborted.js';
import type { Clock } from '../cluster/clock.js';
import { CONTROL, type Member, type View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import { hasCode } from '../errors.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { Amendment } from '../log/amendments/amendment.js';
import type { EventLog } from '../log/event-log.js';
import type { Store } from '../store/store.js';
import { keysOf } from '../store/table-reader.js';
import type { AmendedLog } from './amended-log.js';
import type { AmendedReactions } from './amended-reactions.js';
import type { AmendedTables } from './amended-tables.js';
import type { Sweeper } from './sweeper.js';

const JOB_KEYS = under('amending');
const RETRY_MS = 200;
/** How long a call that was ended waits for its work to stop. That may be stuck in a write, and is safe to leave. */
const STOPPING_MS = 5_000;

/** A call that is about to record amendments, or waits for them to be finished. It has other processes look at the log. */
interface Job {
  readonly key: string;
  /** Its process, while that is alive. */
  readonly owner: Member | undefined;
}

/** Oldest first. */
export function jobsIn({ control, alive }: View): Job[] {
  return [...control]
    .filter(([key]) => key.startsWith(JOB_KEYS.from))
    .map(([key, { process }]) => ({ key, owner: alive.find(({ id }) => id === process) }));
}

/** One process does the work for all, as several would hold the projections still in turn, and undo each other's. */
function leaderIn(view: View): Member | undefined {
  return jobsIn(view).find(({ owner }) => owner)?.owner;
}

/** Finishes amendments: for the call that records them, and in the background once that was cut short. */
export class Finisher implements Duty {
  private readonly running = new Set<string>();
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly clock: Clock,
    private readonly membership: Membership,
    private readonly tables: AmendedTables,
    private readonly reactions: AmendedReactions,
    private readonly amendedLog: AmendedLog,
    private readonly sweeper: Sweeper,
  ) {}

  /** Runs `record`, and resolves once every amendment that the log has by then is finished. */
  async run(record: () => Promise<void>, signal: AbortSignal): Promise<void> {
    const givenUp = whenAborted(signal).pipe(
      delay(STOPPING_MS),
      map(() => signal.throwIfAborted()),
    );
    await firstValueFrom(race(this.runJob(record, signal), givenUp));
  }

  tasksFor(view: View): Task[] {
    const [{ id }, jobs, leader] = [this.membership, jobsIn(view), leaderIn(view)];
    const successor = view.alive.find(({ role }) => role === 'worker') ?? view.alive[0];
    const inherited = jobs.filter(({ key, owner }) => (owner ?? successor)?.id === id && !this.running.has(key));
    // With no job, the log knows of an amendment that the store has lost.
    const isLost = jobs.length === 0 && successor?.id === id && this.log.amendments.unfinished.length > 0;
    const takeOver = (signal: AbortSignal): Promise<void> => this.run(() => this.forget(keysOf(inherited)), signal);
    const assist = async (signal: AbortSignal): Promise<void> =>
      leader && this.tables.assist(view, leader, await this.unfinished(), signal);
    return [
      ...(inherited.length > 0 || (isLost && this.running.size === 0)
        ? [{ name: 'finishing an erasure', run: takeOver }]
        : []),
      ...(leader && leader.id !== id ? [{ name: 'folding again for an erasure', run: assist }] : []),
    ];
  }

  private async runJob(record: () => Promise<void>, signal: AbortSignal): Promise<void> {
    await this.membership.join();
    const [key, value] = [encodeKey('amending', this.clock.now(), randomUUID()), { process: this.membership.id }];
    this.running.add(key);
    try {
      await this.store.commit({ writes: [{ table: CONTROL, updates: [{ key, value }] }] });
      await record();
      await this.membership.nudge();
      const wanted = (await this.unfinished()).at(-1)?.revision ?? -1;
      await this.inTurn(() => this.untilFinished(wanted, signal));
      await this.forget([key]);
    } finally {
      this.running.delete(key);
    }
  }

  private async untilFinished(wanted: number, signal: AbortSignal): Promise<void> {
    const { amendments } = this.log;
    for (await amendments.catchUp(); amendments.finishedThrough < wanted; await amendments.catchUp()) {
      signal.throwIfAborted();
      const view = await this.membership.refresh();
      const leads = (leaderIn(view)?.id ?? this.membership.id) === this.membership.id;
      const isFinished =
        leads &&
        (await this.finish(amendments.unfinished, signal).catch((error: Error) =>
          hasCode(error, 'outcome-unknown') ? false : Promise.reject(error),
        ));
      if (!isFinished) await setTimeout(RETRY_MS);
    }
  }

  private async finish(amendments: readonly Amendment[], signal: AbortSignal): Promise<boolean> {
    const through = amendments.at(-1)?.revision;
    if (through === undefined) return true;
    await this.tables.amendAll(amendments, signal);
    await this.reactions.amendAll(amendments, signal);
    if (!(await this.amendedLog.purge(amendments, signal))) return false;
    await this.sweeper.clear(amendments);
    do await this.log.amendments.catchUp();
    while (this.log.amendments.finishedThrough < through && !(await this.log.purger.finish(through)));
    return true;
  }

  private async unfinished(): Promise<readonly Amendment[]> {
    await this.log.amendments.catchUp();
    return this.log.amendments.unfinished;
  }

  private async forget(jobs: string[]): Promise<void> {
    await this.store.commit({ writes: [{ table: CONTROL, deletes: jobs }] });
  }
}
