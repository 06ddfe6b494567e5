import { REMOVED_MESSAGE } from '../log/amendments/mentions.js';
import { BEGINNING, type Bookmark, type EventLog, type Handled, type LogEvent } from '../log/event-log.js';
import { START, type Position } from '../log/position.js';
import { fieldOf } from '../values/plain-data.js';
import { holds, isParked, released, withDiscarded, type Queue } from './queue.js';
import { isAbout, isAmong, type Subject } from './subjects.js';
import { TIMER_SET } from './timer.js';

export type Subscription = Subject & {
  /** Each of its events up to here is handled, or is in a queue. */
  readonly after: Position;
  readonly takesImports: boolean;
};

export type Header = {
  /** The reaction has nothing to do before this. Null until it starts, and once it is dropped. */
  readonly start: Bookmark | null;
  /** Rises whenever a worker must read the log from `start` again. */
  readonly edition: number;
  /** While an import brings its unfinished work, what that work needs may not have arrived yet. */
  readonly isImporting: boolean;
  /** Oldest first. */
  readonly subscriptions: readonly Subscription[];
};

/** A change that any process may ask for, whether or not a worker runs. */
export type Order =
  | { readonly kind: 'subscribe'; readonly subjects: readonly Subject[]; readonly start: 'end' | 'beginning' }
  | { readonly kind: 'unsubscribe'; readonly subjects: readonly Subject[] }
  | { readonly kind: 'drop' }
  | { readonly kind: 'import'; readonly isUnderWay: boolean }
  /** Follows the amendment of that revision. The worker answers with a report, which shows that it knows of it. */
  | { readonly kind: 'erase' | 'redact'; readonly streams: readonly string[]; readonly amendment: number }
  /** Has every queue reported again, so that nothing before this order is needed. */
  | { readonly kind: 'repeat' }
  | { readonly kind: 'retry'; readonly stream?: string }
  | ({ readonly kind: 'discard' } & Pick<LogEvent, 'stream' | 'type' | 'revision'>);

const UNSTARTED: Header = { start: null, edition: 0, isImporting: false, subscriptions: [] };

/** What one reaction has done and has yet to do. */
export class Ledger {
  header = UNSTARTED;
  readonly queues = new Map<string, Queue>();
  /** When its last record was written, in milliseconds since 1970. */
  recordedAt = 0;
  /** No record before this revision is needed. */
  base = 0;
  /** Set from an order that the worker must answer until its next report. */
  awaitsReport = false;

  constructor(readonly reaction: string) {}

  subscriptionOf(
    event: Pick<LogEvent, 'stream' | 'type'>,
    among = this.header.subscriptions,
  ): Subscription | undefined {
    return among.find((subscription) => isAbout(subscription, event));
  }

  /** What the reaction has made of an event or a due timer. Nothing, for an event of another kind than it handles. */
  handledOf(event: LogEvent): Handled | undefined {
    const subscription = this.subscriptionOf(event);
    if (!subscription && event.type !== TIMER_SET) return undefined;
    const arrival = this.arrivalOf(event, subscription);
    if (arrival === 'done' || (subscription && event.position > subscription.after)) return arrival;
    const queue = this.queues.get(event.stream);
    if (!queue || !holds(queue, event)) return 'done';
    return isParked(queue) && queue.failure?.revision === event.revision ? { parked: queue.failure.message } : 'due';
  }

  /** How an event stands before the reaction comes to it. */
  arrivalOf({ imported }: LogEvent, subscription?: Subscription): Handled {
    if (!imported) return 'due';
    const carried = imported === true ? undefined : fieldOf(imported, this.reaction);
    return carried ?? (subscription?.takesImports ? 'due' : 'done');
  }

  /** A stream's queued events, in order. It gives none that is queued during the read, as that could leave a gap. */
  async *eventsOf(log: EventLog, stream: string): AsyncGenerator<LogEvent> {
    const [cursors, { subscriptions }] = [this.queues.get(stream)?.cursors, this.header];
    if (!cursors) return;
    for await (const events of log.readStream(stream, { from: Math.min(...cursors.map(({ from }) => from)) })) {
      for (const event of events) {
        const isPassed = event.position <= (this.subscriptionOf(event, subscriptions)?.after ?? event.position);
        if (isPassed && (this.handledOf(event) ?? 'done') !== 'done') yield event;
      }
    }
  }

  /** Notes that every event up to a position has been put in its queue. */
  pass(position: Position): void {
    const subscriptions = this.header.subscriptions.map((each) =>
      each.after < position ? { ...each, after: position } : each,
    );
    this.header = { ...this.header, subscriptions };
  }

  set(stream: string, queue: Queue | undefined): void {
    if (queue) this.queues.set(stream, queue);
    else this.queues.delete(stream);
  }

  /** Carries out an order that has this place in the log, and gives the streams whose queues it changed. */
  obey(order: Order, place: Bookmark): string[] {
    const { header } = this;
    switch (order.kind) {
      case 'subscribe':
        this.subscribe(order.subjects, order.start === 'beginning', place);
        return [];
      case 'unsubscribe':
        return this.unsubscribe(order.subjects);
      case 'drop':
        this.header = { ...UNSTARTED, edition: header.edition + 1 };
        return this.change(this.queues.keys(), () => undefined);
      case 'import':
        this.header = { ...header, isImporting: order.isUnderWay };
        return [];
      case 'erase':
      case 'redact':
        this.awaitsReport = true;
        return this.forget(new Set(order.streams), order.kind === 'erase');
      case 'repeat':
        this.awaitsReport = true;
        return [];
      case 'retry': {
        const streams = order.stream === undefined ? this.queues.keys() : [order.stream];
        return this.change(streams, (queue) => (queue.failure ? released(queue) : queue));
      }
      case 'discard':
        return this.change([order.stream], (queue) => (holds(queue, order) ? withDiscarded(queue, order) : queue));
    }
  }

  private subscribe(subjects: readonly Subject[], isFromBeginning: boolean, { position, id }: Bookmark): void {
    const { start, edition, subscriptions } = this.header;
    const added = subjects
      .filter((subject) => !isAmong(subscriptions, subject))
      .map((subject) => ({ ...subject, after: isFromBeginning ? START : position, takesImports: isFromBeginning }));
    const rewinds = isFromBeginning && added.length > 0;
    this.header = {
      ...this.header,
      start: rewinds ? BEGINNING : (start ?? { position, id }),
      edition: rewinds && start ? edition + 1 : edition,
      subscriptions: [...subscriptions, ...added],
    };
  }

  private unsubscribe(subjects: readonly Subject[]): string[] {
    const subscriptions = this.header.subscriptions.filter((each) => !isAmong(subjects, each));
    this.header = { ...this.header, subscriptions };
    return this.change(this.queues.keys(), (queue, stream) => {
      const kept = queue.cursors.filter(({ type }) => type === TIMER_SET || this.subscriptionOf({ stream, type }));
      return kept.length === queue.cursors.length ? queue : released(queue, kept);
    });
  }

  private forget(streams: ReadonlySet<string>, areErased: boolean): string[] {
    return this.change(this.queues.keys(), (queue, stream) => {
      const { failure } = queue;
      if (![stream, ...(failure?.about ?? [])].some((each) => streams.has(each))) return queue;
      return areErased
        ? undefined
        : { ...queue, ...(failure && { failure: { ...failure, message: REMOVED_MESSAGE } }) };
    });
  }

  private change(streams: Iterable<string>, next: (queue: Queue, stream: string) => Queue | undefined): string[] {
    return [...streams].filter((stream) => {
      const queue = this.queues.get(stream);
      const changed = queue && next(queue, stream);
      this.set(stream, changed);
      return changed !== queue;
    });
  }
}
