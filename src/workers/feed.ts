import { catchError, Observable, of, shareReplay, tap } from 'rxjs';
import { Alarm } from '../async/alarm.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';

const WINDOW = { batches: 1_024, bytes: 16 * 1024 * 1024 };
const IDLE_MS = 60_000;

export interface Arrival {
  readonly events: readonly LogEvent[];
  /** The events through here follow without a wait. */
  readonly end: Position;
}

interface Batch extends Arrival {
  readonly bytes: number;
}

/** The latest events: all those after `start`, through `end`. */
interface Window {
  start: Position;
  end: Position;
  bytes: number;
  readonly batches: Batch[];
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

  /** Every event after a position, until the signal aborts or the log fails. An arrival of none means caught up. */
  async *after(start: Position, signal: AbortSignal): AsyncGenerator<Arrival> {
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
        const { end, batches } = window;
        if (position < window.start) {
          for await (const events of this.log.read(position, end)) yield { events, end };
        } else {
          const unseen = batches.slice(batches.findLastIndex((batch) => batch.end <= position) + 1);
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
    const window: Window = { start: head.position, end: head.position, bytes: 0, batches: [] };
    publish(window);
    for await (const events of this.log.follow(head, signal)) {
      const bytes = events.reduce((sum, event) => sum + event.bytes, 0);
      window.end = events.at(-1)?.position ?? window.end;
      window.batches.push({ events, end: window.end, bytes });
      window.bytes += bytes;
      while (window.bytes > WINDOW.bytes || window.batches.length > WINDOW.batches) {
        const oldest = window.batches.shift() as Batch;
        window.start = oldest.end;
        window.bytes -= oldest.bytes;
      }
      publish(window);
    }
  }
}
