import { interval, merge, Subject, takeUntil, type Observable } from 'rxjs';
import { Alarm } from '../async/alarm.js';
import { whenAborted } from '../async/when-aborted.js';
import { guardOf, type Checkpoint, type Checkpoints } from '../consumers/checkpoints.js';
import type { Background, Consumer, OnTaken, Staging } from '../consumers/consumer.js';
import { Overtaken } from '../consumers/failure.js';
import { ALL_TOPICS } from '../consumers/topics.js';
import { limits } from '../limits.js';
import { BEGINNING, type EventLog, type LogEvent } from '../log/event-log.js';
import type { Store } from '../store/store.js';
import { LedgerWriter } from './ledger-writer.js';
import type { Circumstances, Performer } from './performer.js';
import { Scheduler } from './scheduler.js';
import { timerIn } from './timer.js';
import { TimerIndex, timerTableOf } from './timer-index.js';

/** What a crash makes the next worker do again, against how many reports the log must keep. */
const REPORT_EVERY_MS = 250;
/** How often it looks for due timers, which costs no read. */
const TICK_MS = 250;
const ORDERS_POLL_MS = 1_000;
const TIMERS_PER_COMMIT = 500;

export interface ReactorParts extends Pick<Circumstances, 'now' | 'isHurried'> {
  readonly store: Store;
  readonly log: EventLog;
  readonly checkpoints: Checkpoints;
  /** Emits when the time has jumped. */
  readonly jumps: Observable<unknown>;
}

/**
 * A reaction as a consumer. Taking an event only queues it. Before the checkpoint moves, a report in the log says which
 * events are still queued, so the store holds nothing that the log cannot give again.
 */
export class Reactor implements Consumer, Background {
  readonly code = '';
  readonly background = this;
  private readonly timers: TimerIndex;
  private readonly changes = new Subject<void>();
  private work: { readonly writer: LedgerWriter; readonly scheduler: Scheduler } | undefined;
  /** Of the ledger, when the checkpoint last went back to its start. */
  private edition = 0;
  private onWork = (): void => undefined;

  constructor(
    private readonly performer: Performer,
    private readonly parts: ReactorParts,
  ) {
    this.timers = new TimerIndex(parts.store, performer.reaction.name);
  }

  get fullness(): number {
    return Math.max(this.work?.writer.fullness ?? 0, this.timers.unstaged / this.parts.store.commitLimits.items);
  }

  get hasWrites(): boolean {
    return this.hasWork;
  }

  get hasWork(): boolean {
    return !!this.work?.writer.hasNews || this.wantsTimers;
  }

  get commitDelayMs(): number {
    return this.wantsTimers || this.work?.writer.ledger.awaitsReport ? 0 : this.parts.isHurried ? 1 : REPORT_EVERY_MS;
  }

  readonly concerns = (event: LogEvent): boolean =>
    !this.work ||
    event.stream === this.work.writer.name ||
    !!timerIn(event) ||
    !!this.work.writer.ledger.subscriptionOf(event);

  async start(checkpoint: Checkpoint, signal: AbortSignal, onWork: () => void): Promise<void> {
    if (!this.work || this.work.writer.isOvertaken) await this.load();
    const { writer, scheduler } = this.loaded;
    await writer.readOn();
    const { log, checkpoints } = this.parts;
    const { start, edition } = writer.ledger.header;
    if ((checkpoint.edition ?? 0) !== edition || !(await log.contains(checkpoint))) {
      const { position, id } = start && (await log.contains(start)) ? start : BEGINNING;
      await checkpoints.commit([guardOf(checkpoint, { position, id, edition })]);
      throw new Overtaken();
    }
    [this.edition, this.onWork, scheduler.signal] = [edition, onWork, signal];
    const ticks = merge(interval(TICK_MS), this.parts.jumps).pipe(takeUntil(whenAborted(signal)));
    ticks.subscribe(onWork);
    scheduler.pump();
  }

  async take(events: readonly LogEvent[], from: number, onTaken: OnTaken): Promise<void> {
    const { writer, scheduler } = this.loaded;
    const isUnread = ({ stream, revision }: LogEvent): boolean => stream === writer.name && revision > writer.revision;
    if (isUnread(events[from] as LogEvent)) await writer.readOn();
    if (writer.ledger.header.edition !== this.edition) throw new Overtaken();
    const enough = scheduler.readyCount + this.performer.reaction.concurrency;
    let last = events[from] as LogEvent;
    for (let at = from; at < events.length && (at === from || !isUnread(events[at] as LogEvent)); at++) {
      this.queue((last = events[at] as LogEvent));
      if (!onTaken(last, false) || scheduler.readyCount >= enough) break;
    }
    writer.ledger.pass(last.position);
    scheduler.pump();
  }

  async stage({ wanted = [] }: Checkpoint): Promise<Staging> {
    const { writer, scheduler } = this.loaded;
    const { writes, due } = await this.timers.stage(this.parts.now(), this.wantsTimers ? TIMERS_PER_COMMIT : 0);
    for (const stream of due) scheduler.addTimer(stream);
    scheduler.pump();
    await writer.report();
    scheduler.pump();
    const lacking = scheduler.lacking.size > 0 ? [...scheduler.lacking] : wanted;
    return { writes, topics: ALL_TOPICS, isUnfinished: false, changes: { wanted: lacking } };
  }

  committed(): void {
    this.changes.next();
  }

  /** The ledger stays, as it does not depend on the checkpoint. It passes over the events that come again. */
  reset(): void {
    this.timers.reset();
  }

  async untilRoom(): Promise<void> {
    const { writer, scheduler } = this.loaded;
    if (this.hasRoom) return;
    const alarm = new Alarm(this.changes, scheduler.signal);
    try {
      for (let readAt = performance.now(); !this.hasRoom && !scheduler.signal.aborted;) {
        await alarm.sleep(ORDERS_POLL_MS);
        if (performance.now() < readAt + ORDERS_POLL_MS) continue;
        // The order that would make room may be among the events that wait for room.
        readAt = performance.now();
        await writer.readOn();
      }
    } finally {
      alarm.stop();
    }
  }

  async untilIdle(): Promise<void> {
    await this.work?.scheduler.untilIdle();
    this.work?.scheduler.stop();
  }

  /** Reports now what it has done, if it is at work. */
  async report(): Promise<void> {
    if (this.work && !this.work.scheduler.signal.aborted) await this.work.writer.report();
  }

  private get loaded(): NonNullable<Reactor['work']> {
    return this.work as NonNullable<Reactor['work']>;
  }

  private get hasRoom(): boolean {
    const { writer, scheduler } = this.loaded;
    const isCrowded = writer.ledger.queues.size >= limits.unfinishedStreams;
    return scheduler.readyCount <= this.performer.reaction.concurrency && !isCrowded;
  }

  private get wantsTimers(): boolean {
    return !!this.work && !this.work.scheduler.signal.aborted && this.timers.nextAt <= this.parts.now() && this.hasRoom;
  }

  private async load(): Promise<void> {
    const { log, store } = this.parts;
    const { name } = this.performer.reaction;
    await this.untilIdle();
    const writer = new LedgerWriter(log, name);
    await Promise.all([writer.read(), log.amendments.catchUp(), store.createTables([timerTableOf(name)])]);
    const scheduler = new Scheduler(log, writer, this.performer, () => {
      this.onWork();
      if (this.hasRoom) this.changes.next();
    });
    writer.onOrder = (streams) => {
      for (const stream of streams) scheduler.reconsider(stream);
      scheduler.pump();
    };
    this.work = { writer, scheduler };
  }

  private queue(event: LogEvent): void {
    const { ledger } = this.loaded.writer;
    const timer = timerIn(event);
    const subscription = timer ? undefined : ledger.subscriptionOf(event);
    const isNew = timer ? timer.reaction === ledger.reaction : subscription && event.position > subscription.after;
    const arrival = isNew ? ledger.arrivalOf(event, subscription) : 'done';
    if (arrival === 'done' || (timer && ledger.queues.has(event.stream))) return;
    if (timer && arrival === 'due' && timer.at > this.parts.now()) this.timers.add(event.stream, timer.at);
    else this.loaded.scheduler.add(event, arrival);
  }
}
