import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import {
  catchError,
  filter,
  firstValueFrom,
  merge,
  Observable,
  of,
  race,
  shareReplay,
  Subject,
  tap,
  timer,
} from 'rxjs';
import { Alarm } from '../async/alarm.js';
import { whenAborted } from '../async/when-aborted.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';

const WINDOW = { deliveries: 1_024, bytes: 16 * 1024 * 1024 };
const IDLE_MS = 60_000;
/** Consumers with nothing to do take turns to move their checkpoints: this far apart, or closer if a round would last longer. */
const IDLE_TURNS = { apartMs: 10, roundMs: 1_000 };

/** Events that come this fast are gathered for a moment, as fewer reads and commits leave more time for commands. */
const BUSY = { eventsPerDelivery: 16, gatherMs: 30 };

export interface Delivery {
  readonly events: readonly LogEvent[];
  /** The end of the log as it is known, by which a consumer sees whether more is about to follow. */
  readonly end: Position;
}

/** What a consumer must be woken for at once. */
export interface Interest {
  readonly concerns: (event: LogEvent) => boolean;
  /** Positions that something waits for it to reach, each beyond the last. */
  readonly awaited: Observable<Position>;
}

interface Received extends Delivery {
  readonly after: Position;
  readonly bytes: number;
}

/** The latest events: all those after `start`, through `end`. */
interface Window {
  start: Position;
  end: Position;
  bytes: number;
  readonly received: Received[];
}

/** One subscription to the log for all of a process's workers. One that is behind its window reads by itself. */
export class Feed {
  private readonly windows: Observable<Window>;
  private readonly idleTurns = pLimit(1);

  constructor(private readonly log: EventLog) {
    this.windows = new Observable<Window>((subscriber) => {
      const following = new AbortController();
      this.follow((window) => subscriber.next(window), following.signal).catch((error) => subscriber.error(error));
      return () => following.abort();
    }).pipe(shareReplay({ bufferSize: 1, refCount: true }));
  }

  /**
   * The events after a position, until the signal aborts or the log fails. A delivery is empty once it has caught up.
   * Of a run of events that do not concern the consumer, it may be given only the last, and that late.
   */
  async *after(start: Position, interest: Interest, signal: AbortSignal): AsyncGenerator<Delivery> {
    const latest: { window?: Window; error?: Error; passedOver?: LogEvent; awaited?: Position } = {};
    const turns = new Subject<void>();
    let [position, hasTurnComing] = [start, false];
    const passesOver = ({ received }: Window): boolean => {
      const newest = received.at(-1);
      if (newest?.after !== position || (latest.awaited ?? '') > position) return false;
      if (newest.events.some(interest.concerns)) return false;
      [position, latest.passedOver] = [newest.end, newest.events.at(-1) ?? latest.passedOver];
      if (!hasTurnComing) this.onIdleTurn(() => ((hasTurnComing = false), turns.next()));
      return (hasTurnComing = true);
    };
    const updates = this.windows.pipe(
      filter((window) => !passesOver((latest.window = window))),
      catchError((error: Error) => of((latest.error = error))),
    );
    const waits = interest.awaited.pipe(tap((awaited) => (latest.awaited = awaited)));
    const alarm = new Alarm(merge(updates, turns, waits.pipe(filter(() => !!latest.passedOver))), signal);
    try {
      while (!signal.aborted) {
        if (latest.error) throw latest.error;
        const { window, passedOver } = latest;
        const passed = passedOver ? [passedOver] : [];
        latest.passedOver = undefined;
        if (!window || window.end <= position) {
          if (passedOver) yield { events: passed, end: passedOver.position };
          if (window) yield { events: [], end: position };
          await alarm.sleep(IDLE_MS);
          continue;
        }
        const { end, received } = window;
        if (position < window.start) {
          for await (const events of this.log.read(position, end)) yield { events, end };
          position = end;
          continue;
        }
        const unseen = received.slice(received.findLastIndex((each) => each.end <= position) + 1);
        // The window may be older than an erasure.
        const events = this.log.amendments.apply(passed.concat(...unseen.map((each) => each.events)));
        yield { events, end };
        position = end;
        if (events.length >= BUSY.eventsPerDelivery && (latest.awaited ?? '') <= end)
          await firstValueFrom(race(timer(BUSY.gatherMs), interest.awaited, whenAborted(signal)));
      }
    } finally {
      alarm.stop();
    }
  }

  private onIdleTurn(act: () => void): void {
    void this.idleTurns(() => {
      act();
      const pauseMs = Math.min(IDLE_TURNS.apartMs, IDLE_TURNS.roundMs / (this.idleTurns.pendingCount + 1));
      return setTimeout(pauseMs, undefined, { ref: false });
    });
  }

  private async follow(publish: (window: Window) => void, signal: AbortSignal): Promise<void> {
    const head = await this.log.head();
    const window: Window = { start: head.position, end: head.position, bytes: 0, received: [] };
    publish(window);
    for await (const events of this.log.follow(head, signal)) {
      const bytes = events.reduce((sum, event) => sum + event.bytes, 0);
      const after = window.end;
      window.end = events.at(-1)?.position ?? after;
      window.received.push({ events, after, end: window.end, bytes });
      window.bytes += bytes;
      while (window.bytes > WINDOW.bytes || window.received.length > WINDOW.deliveries) {
        const oldest = window.received.shift() as Received;
        window.start = oldest.end;
        window.bytes -= oldest.bytes;
      }
      publish(window);
    }
  }
}
