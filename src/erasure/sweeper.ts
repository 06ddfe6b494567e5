import type { Clock } from '../cluster/clock.js';
import { CONTROL, type View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import type { Snapshots } from '../commands/snapshots.js';
import { encodeKey } from '../keys/key-codec.js';
import type { Amendment } from '../log/amendments/amendment.js';
import type { EventLog } from '../log/event-log.js';
import type { Store } from '../store/store.js';
import { Discards } from '../tables/discards.js';
import { paceOf } from '../verify/pace.js';
import type { RepairOptions } from '../verify/periodic-repair.js';
import { BACKGROUND_REST } from '../verify/verifier.js';
import { streamsOfAll } from './affected-rows.js';
import { allAmendments } from './amended-streams.js';

/** In the control table from the first amendment on, with the time of the last sweep. */
const SWEPT_KEY = encodeKey('swept');
const LONGEST_PAUSE_MS = 6 * 3_600_000;
const AMENDMENTS_AT_ONCE = 200;

/** Clears the tables that are written without a guard. A stalled process may write to them again, so it does so regularly. */
export class Sweeper implements Duty {
  constructor(
    private readonly options: RepairOptions,
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly clock: Clock,
    private readonly membership: Membership,
    private readonly snapshots: Snapshots,
  ) {}

  async clear(amendments: readonly Amendment[]): Promise<void> {
    const erased = new Set(streamsOfAll(amendments.filter(({ kind }) => kind === 'erase')));
    await Promise.all([
      ...amendments.map(({ position, streams }) => this.snapshots.removeBefore(position, streams)),
      Discards.remove(this.store, undefined, ({ stream }) => erased.has(stream)),
      this.store.load(CONTROL, [{ key: SWEPT_KEY, value: { at: this.clock.now() } }]),
    ]);
    await this.store.tidy();
  }

  tasksFor({ control, alive }: View): Task[] {
    const sinceMs = Math.abs(this.clock.now() - Number(control.get(SWEPT_KEY)?.at));
    const isDue = sinceMs >= Math.min(this.options.every, LONGEST_PAUSE_MS);
    const isOurs = alive.find(({ role }) => role === 'worker')?.id === this.membership.id;
    return isDue && isOurs ? [{ name: 'sweeping after erasures', run: (signal) => this.sweep(signal) }] : [];
  }

  private async sweep(signal: AbortSignal): Promise<void> {
    const [at, pace, some] = [this.clock.now(), paceOf(BACKGROUND_REST, signal), [] as Amendment[]];
    await this.log.amendments.catchUp();
    for await (const amendment of allAmendments(this.log)) {
      if (some.push(amendment) === AMENDMENTS_AT_ONCE) await this.clear(some.splice(0)).then(pace);
    }
    await this.clear(some);
    await this.log.purger.sweep(pace);
    await this.store.commit({ writes: [{ table: CONTROL, updates: [{ key: SWEPT_KEY, value: { at } }] }] });
  }
}
