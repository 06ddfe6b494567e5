import { randomUUID } from 'node:crypto';
import { exhaustMap, filter, interval, merge, mergeMap, Subject, Subscription } from 'rxjs';
import type { Report } from '../activity.js';
import { thisMoment } from '../async/moment.js';
import { sharedCall } from '../async/shared-call.js';
import type { Fields } from '../data/plain-data.js';
import { messageOf } from '../errors.js';
import { CATALOG_KEYS, type Catalog } from '../generations/catalog.js';
import { CHECKPOINT_KEYS, type Checkpoint } from '../generations/checkpoints.js';
import type { CatalogEntry } from '../generations/generation.js';
import { CONTROL, SIGNALS } from '../generations/shared-tables.js';
import { EVERY_KEY } from '../keys/key-range.js';
import type { Item, KeyRange, Store } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import { BEAT_MS, Heartbeat, MEMBER_KEYS, memberKey } from './heartbeat.js';
import type { BuildProgress, Member, View } from './member.js';

/** A silent process stays listed for this long, in case it was only paused and opens another transaction. */
const FORGET_MS = 30_000;

/** This process among the others that share the store. */
export class Cluster {
  readonly views = new Subject<View>();
  view: View = { catalog: new Map(), checkpoints: new Map(), alive: [], silent: [] };

  // What the next heartbeat will say.
  readonly holds = new Set<string>();
  readonly builds = new Map<string, BuildProgress>();
  readonly troubles = new Map<string, string>();

  private readonly heartbeat: Heartbeat;
  private readonly control: TableReader<Fields>;
  private readonly running = new Subscription();
  private joining: Promise<void> | undefined;

  constructor(
    private readonly identity: Pick<Member, 'id' | 'role' | 'projections'>,
    private readonly store: Store,
    private readonly catalog: Catalog,
    private readonly report: Report,
  ) {
    this.heartbeat = new Heartbeat(store, () => this.self());
    this.control = new TableReader(store, CONTROL);
  }

  get id(): string {
    return this.identity.id;
  }

  now(): number {
    return this.heartbeat.now();
  }

  silenceOf(member: Member): number {
    return this.heartbeat.silenceOf(member);
  }

  /** Starts the heartbeat. A process must join before it opens a transaction; one that only reads never has to. */
  join(): Promise<void> {
    return (this.joining ??= this.start().catch((error: unknown) => {
      this.joining = undefined;
      throw error;
    }));
  }

  async leave(): Promise<void> {
    this.running.unsubscribe();
    if (!this.joining) return;
    await this.heartbeat.beat(); // A beat still on its way would list us again.
    await this.store.commit({ writes: [{ table: CONTROL, deletes: [memberKey(this.id)] }] });
    await this.nudge();
  }

  /** Publishes this process's holds at once. */
  async announce(): Promise<void> {
    await this.heartbeat.beat();
    await this.nudge();
  }

  /** Has every process look at the control table now. They all do so soon anyway, so a failure is no loss. */
  async nudge(): Promise<void> {
    const updates = [{ key: 'nudge', value: { token: randomUUID() } }];
    await this.store.commit({ writes: [{ table: SIGNALS, updates }] }).catch(() => undefined);
  }

  readonly refresh = sharedCall(async (): Promise<View> => {
    await this.heartbeat.checkClock();
    const at = thisMoment();
    const items = await this.control.all(EVERY_KEY);
    const within = <Value>({ from }: KeyRange): Item<Value>[] =>
      items.filter(({ key }) => key.startsWith(from)) as Item<Value>[];
    const entries = within<CatalogEntry>(CATALOG_KEYS).map(({ value }) => value);
    for (const entry of entries) this.catalog.see(entry, at);
    const members = within<Member>(MEMBER_KEYS).map(({ value }) => (value.id === this.id ? this.self() : value));
    const alive = members.filter((member) => this.heartbeat.isAlive(member));
    this.view = {
      catalog: new Map(entries.map((entry) => [entry.name, entry])),
      checkpoints: new Map(within<Checkpoint>(CHECKPOINT_KEYS).map(({ key, value }) => [key, value])),
      alive,
      silent: members.filter((member) => !alive.includes(member)),
    };
    this.views.next(this.view);
    return this.view;
  });

  /** Runs background work, whose failure shows in the status until it next succeeds. */
  async attempt(task: string, work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
      this.troubles.delete(task);
    } catch (error) {
      this.reportTrouble(task, error);
    }
  }

  reportTrouble(task: string, error: unknown): void {
    if (this.running.closed) return;
    this.troubles.set(task, messageOf(error));
    this.report({ type: 'trouble', task, message: messageOf(error) });
  }

  private async start(): Promise<void> {
    await this.announce();
    await this.refresh();
    // A process on its own rests every other tick: nobody waits for its leases, and a newcomer nudges it.
    const hasCompany = (): boolean => this.view.alive.length + this.view.silent.length > 1;
    const ticks = interval(BEAT_MS).pipe(filter((tick) => tick % 2 === 0 || hasCompany()));
    const repeated = merge(
      ticks.pipe(exhaustMap(() => this.attempt('heartbeat', this.heartbeat.beat))),
      merge(ticks, this.store.changes(SIGNALS)).pipe(mergeMap(() => this.attempt('reading leases', this.refresh))),
      this.views.pipe(exhaustMap(({ silent }) => this.attempt('ending transactions', () => this.evict(silent)))),
    );
    this.running.add(repeated.subscribe());
  }

  private async evict(silent: readonly Member[]): Promise<void> {
    const outcomes = await Promise.all(silent.map(({ id }) => this.store.evict(id)));
    const deletes = silent.filter((member) => this.silenceOf(member) > FORGET_MS).map(({ id }) => memberKey(id));
    if (deletes.length > 0) await this.store.commit({ writes: [{ table: CONTROL, deletes }] });
    if (outcomes.includes('not-permitted')) {
      throw new Error('A process died and this user may not end its transactions, so writes may wait for a minute');
    }
  }

  private self(): Member {
    return {
      ...this.identity,
      beatAt: this.now(),
      holds: [...this.holds],
      builds: [...this.builds.values()],
      troubles: [...this.troubles].map(([task, message]) => `${task}: ${message}`),
    };
  }
}
