import { catchError, Observable, of, shareReplay, tap } from 'rxjs';
import { Alarm } from '../async/alarm.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';

const WINDOW = { deliveries: 1_024, bytes: 16 * 1024 * 1024 };
const IDLE_MS = 60_000;

export interface Delivery {
  readonly events: readonly LogEvent[];
  /** The end of the log as it is known, by which a consumer sees whether more is about to follow. */
  readonly end: Position;
}

interface Received extends Delivery {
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

  constructor(private readonly log: EventLog) {
    this.windows = new Observable<Window>((subscriber) => {
      const following = new AbortController();
      this.follow((window) => subscriber.next(window), following.signal).catch((error) => subscriber.error(error));
      return () => following.abort();
    }).pipe(shareReplay({ bufferSize: 1, refCount: true }));
  }

  /** Every event after a position, until the signal aborts or the log fails. A delivery is empty once it has caught up. */
  async *after(start: Position, signal: AbortSignal): AsyncGenerator<Delivery> {
    const latest: { window?: Window; error?: Error } = {};
    const updates = this.windows.pipe(
      tap((window) => (latest.window = window)),
      catchError((error: Error) => of((latest.error = error))),
    );
    const alarm = new Alarm(updates, signal);
    try {
      for (let position = start; !signal.aborted;) {
        if (latest.error) throw latest.error;
        const { window } = latest;
        if (!window || window.end <= position) {
          if (window) yield { events: [], end: position };
          await alarm.sleep(IDLE_MS);
          continue;
        }
        const { end, received } = window;
        if (position < window.start) {
          for await (const events of this.log.read(position, end)) yield { events, end };
        } else {
          const unseen = received.slice(received.findLastIndex((each) => each.end <= position) + 1);
          yield { events: unseen.flatMap(({ events }) => events), end };
        }
        position = end;
      }
    } finally {
      alarm.stop();
    }
  }

  private async follow(publish: (window: Window) => void, signal: AbortSignal): Promise<void> {
    const head = await this.log.head();
    const window: Window = { start: head.position, end: head.position, bytes: 0, received: [] };
    publish(window);
    for await (const events of this.log.follow(head, signal)) {
      const bytes = events.reduce((sum, event) => sum + event.bytes, 0);
      window.end = events.at(-1)?.position ?? window.end;
      window.received.push({ events, end: window.end, bytes });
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
