import { randomUUID } from 'node:crypto';
import { EMPTY, exhaustMap, filter, interval, merge, mergeMap, Subject, Subscription } from 'rxjs';
import { thisMoment } from '../async/moment.js';
import { sharedCall } from '../async/shared-call.js';
import { encodeKey } from '../keys/key-codec.js';
import { EVERY_KEY, under } from '../keys/key-range.js';
import type { Store } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import type { Fields } from '../values/plain-data.js';
import { BEAT_MS, type Clock } from './clock.js';
import { CONTROL, SIGNALS, valuesIn, type Identity, type Member, type View } from './member.js';
import type { Troubles } from './troubles.js';

/** These sort last in the control table, so a scan that shows a process's work also shows the process. */
const MEMBER_KEYS = under('process');
/** A silent process stays listed for this long, in case it was only paused and opens another transaction. */
const FORGET_MS = 30_000;

/** This process among the others that share the store. */
export class Membership {
  readonly id: string;
  private readonly refreshed = new Subject<View>();
  readonly views = this.refreshed.asObservable();
  private latest: View = { at: thisMoment(), control: new Map(), alive: [], silent: [] };
  private news: Pick<Member, 'holds' | 'builds'> = { holds: [], builds: [] };
  private readonly control: TableReader<Fields>;
  private running = new Subscription();
  private joining: Promise<void> | undefined;
  private isListed = false;
  private calls = 0;

  constructor(
    private readonly identity: Identity,
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly troubles: Troubles,
  ) {
    this.id = identity.id;
    this.control = new TableReader(store, CONTROL);
  }

  get view(): View {
    return this.latest;
  }

  /** Starts the heartbeat. A process must join before it opens a transaction; one that only reads never has to. */
  join(): Promise<void> {
    return (this.joining ??= this.start().catch((error: unknown) => {
      this.joining = undefined;
      throw error;
    }));
  }

  /** Runs work that may join. A process that works on demand falls silent again once it has no such work. */
  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    this.calls++;
    try {
      return await work();
    } finally {
      if (--this.calls === 0 && this.identity.isOnDemand) {
        this.running.unsubscribe();
        [this.running, this.joining] = [new Subscription(), undefined];
        this.clock.onRest();
      }
    }
  }

  async leave(): Promise<void> {
    this.running.unsubscribe();
    this.refreshed.complete();
    if (!this.joining && !this.isListed) return;
    await this.beat(); // A beat still on its way would list us again.
    await this.store.commit({ writes: [{ table: CONTROL, deletes: [encodeKey('process', this.id)] }] });
    await this.nudge();
  }

  /** Sets what the next heartbeat says. */
  publish(news: Partial<Membership['news']>): void {
    this.news = { ...this.news, ...news };
  }

  /** Writes a heartbeat now, and has the other processes read it. */
  async announce(): Promise<void> {
    await this.beat();
    await this.nudge();
  }

  /** Has every process scan the control table now. They all do so soon anyway, so a failure is no loss. */
  async nudge(): Promise<void> {
    const updates = [{ key: 'nudge', value: { token: randomUUID() } }];
    await this.store.commit({ writes: [{ table: SIGNALS, updates }] }).catch(() => undefined);
  }

  readonly refresh = sharedCall(async (): Promise<View> => {
    await this.clock.synchronise();
    const at = thisMoment();
    const control = new Map((await this.control.all(EVERY_KEY)).map(({ key, value }) => [key, value]));
    const members = valuesIn<Member>({ control }, MEMBER_KEYS).map((each) =>
      each.id === this.id ? this.self() : each,
    );
    const alive = members.filter((member) => this.clock.isAlive(member));
    const view = (this.latest = { at, control, alive, silent: members.filter((member) => !alive.includes(member)) });
    this.refreshed.next(view);
    return view;
  });

  private readonly beat = sharedCall(async (): Promise<void> => {
    await this.clock.synchronise();
    const updates = [{ key: encodeKey('process', this.id), value: this.self() }];
    await this.store.commit({ writes: [{ table: CONTROL, updates }] });
    this.isListed = true;
    this.clock.onOwnBeat();
  });

  private async start(): Promise<void> {
    const { troubles } = this;
    const { isOnDemand } = this.identity;
    await (isOnDemand ? this.beat() : this.announce());
    await this.refresh();
    // A lone process skips every other heartbeat: nobody waits for its leases, and one that joins wakes it.
    const hasCompany = (): boolean => this.view.alive.length + this.view.silent.length > 1;
    const ticks = interval(BEAT_MS).pipe(filter((tick) => tick % 2 === 0 || isOnDemand || hasCompany()));
    const repeated = merge(
      ticks.pipe(exhaustMap(() => troubles.attempt('heartbeat', this.beat))),
      merge(ticks, isOnDemand ? EMPTY : this.store.changes(SIGNALS)).pipe(
        mergeMap(() => troubles.attempt('reading leases', this.refresh)),
      ),
      this.views.pipe(exhaustMap(({ silent }) => troubles.attempt('ending transactions', () => this.evict(silent)))),
    );
    this.running.add(repeated.subscribe());
  }

  private async evict(silent: readonly Member[]): Promise<void> {
    const outcomes = await Promise.all(silent.map(({ id }) => this.store.evict(id)));
    const forgotten = silent.filter((member) => this.clock.silenceOf(member) > FORGET_MS);
    const deletes = forgotten.map(({ id }) => encodeKey('process', id));
    if (deletes.length > 0) await this.store.commit({ writes: [{ table: CONTROL, deletes }] });
    if (outcomes.includes('not-permitted')) {
      throw new Error('A process died and this user may not end its transactions, so writes may wait for a minute');
    }
  }

  private self(): Member {
    return { ...this.identity, ...this.news, beatAt: this.clock.now(), troubles: this.troubles.all };
  }
}
