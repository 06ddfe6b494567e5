import { randomInt, randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import { CONTROL, type Member, type View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import { hasCode } from '../errors.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { Amendment } from '../log/amendments/amendment.js';
import type { EventLog } from '../log/event-log.js';
import type { Store } from '../store/store.js';
import type { AmendedLog } from './amended-log.js';
import type { AmendedReactions } from './amended-reactions.js';
import type { AmendedTables } from './amended-tables.js';
import type { Sweeper } from './sweeper.js';

const JOB_KEYS = under('amending');
const RETRY_MS = 50;

/** A call that is about to record amendments, or is finishing them. It has the other processes look at the log. */
interface Job {
  readonly key: string;
  readonly leader: Member | undefined;
}

export function jobsIn({ control, alive }: View): Job[] {
  return [...control]
    .filter(([key]) => key.startsWith(JOB_KEYS.from))
    .map(([key, { process }]) => ({ key, leader: alive.find(({ id }) => id === process) }));
}

/** Finishes amendments: for the call that records them, and in the background once that was cut short. */
export class Finisher implements Duty {
  private readonly running = new Set<string>();
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly tables: AmendedTables,
    private readonly reactions: AmendedReactions,
    private readonly amendedLog: AmendedLog,
    private readonly sweeper: Sweeper,
  ) {}

  /** Runs `record`, and then finishes every amendment that the log has. */
  async lead(record: () => Promise<void>, signal: AbortSignal): Promise<void> {
    const key = encodeKey('amending', randomUUID());
    await this.membership.join();
    this.running.add(key);
    try {
      await this.store.commit({
        writes: [{ table: CONTROL, updates: [{ key, value: { process: this.membership.id } }] }],
      });
      await record();
      await this.membership.nudge();
      await this.inTurn(() => this.finishAll(signal));
      await this.forget([key]);
    } finally {
      this.running.delete(key);
    }
  }

  tasksFor(view: View): Task[] {
    const { id } = this.membership;
    const jobs = jobsIn(view);
    const isAbandoned = ({ key, leader }: Job): boolean => !leader || (leader.id === id && !this.running.has(key));
    const leaders = jobs.flatMap((job) => (isAbandoned(job) ? [] : (job.leader ?? [])));
    const successor = view.alive.find(({ role }) => role === 'worker') ?? view.alive[0];
    const inherited = jobs.filter((job) => isAbandoned(job) && (job.leader ?? successor)?.id === id);
    // With no job, the log knows of an amendment that the store has lost.
    const isLost = jobs.length === 0 && successor?.id === id && this.log.amendments.unfinished.length > 0;
    if (inherited.length > 0 || (isLost && this.running.size === 0)) {
      const run = async (signal: AbortSignal): Promise<void> => {
        await this.lead(() => this.forget(inherited.map(({ key }) => key)), signal);
      };
      return [{ name: 'finishing an erasure', run }];
    }
    const assist = async (signal: AbortSignal): Promise<void> =>
      this.tables.assist(view, leaders, await this.unfinished(), signal);
    const isNeeded = leaders.length > 0 && this.running.size === 0;
    return isNeeded ? [{ name: 'folding again for an erasure', run: assist }] : [];
  }

  private async finishAll(signal: AbortSignal): Promise<void> {
    const { amendments } = this.log;
    // Later ones have a leader of their own, and might never stop coming.
    const wanted = (await this.unfinished()).at(-1)?.revision ?? -1;
    while (amendments.finishedThrough < wanted) {
      signal.throwIfAborted();
      const isFinished = await this.finish(amendments.unfinished, signal).catch((error: Error) =>
        hasCode(error, 'outcome-unknown') ? false : Promise.reject(error),
      );
      if (!isFinished) await setTimeout(randomInt(RETRY_MS));
      await amendments.catchUp();
    }
  }

  private async finish(amendments: readonly Amendment[], signal: AbortSignal): Promise<boolean> {
    const through = amendments.at(-1)?.revision ?? -1;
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
