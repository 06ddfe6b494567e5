import { setImmediate } from 'node:timers/promises';
import type { LogEvent } from '../event-log.js';
import type { Delivered, Delivery } from './client-internals.js';
import { toLogEvent } from './event-format.js';

export const BATCH_EVENTS = 10_000;
const BATCH_BYTES = 8 * 1024 * 1024;

const ignore = (): void => undefined;

export function isFullBatch(events: number, bytes: number): boolean {
  return events >= BATCH_EVENTS || bytes >= BATCH_BYTES;
}

/** Gathers what a read or subscription delivers while its consumer is busy, and pauses it once a batch is full. */
export class Inbox {
  readonly #delivery: Delivery;
  #events: LogEvent[] = [];
  #bytes = 0;
  #outcome: 'ended' | { readonly error: unknown } | undefined;
  #wake = ignore;

  constructor(delivery: Delivery) {
    this.#delivery = delivery;
    // An error event without a listener ends the process, so this one is never removed.
    this.#delivery.on('error', (error) => this.#finish({ error }));
    this.#delivery.on('end', () => this.#finish('ended'));
    this.#delivery.on('data', this.#receive);
  }

  /** All that has arrived, which is nothing if `patience` milliseconds pass first. Throws the client's own errors. */
  async take(patience: number): Promise<readonly LogEvent[] | 'ended'> {
    if (this.#events.length === 0 && !this.#outcome) await this.#arrival(patience);
    const events = this.#events;
    if (events.length === 0 && this.#outcome) {
      if (this.#outcome === 'ended') return 'ended';
      throw this.#outcome.error;
    }
    this.#events = [];
    this.#bytes = 0;
    this.#delivery.resume();
    return events;
  }

  /** Ends the call, which merely leaving a loop does not. From now on `take` throws the reason. */
  release(reason?: unknown): void {
    if (this.#outcome !== 'ended') this.#delivery.unsubscribe().catch(ignore);
    this.#events = [];
    this.#outcome = { error: reason };
    // The client lets go of a call only once it has been read to its end.
    this.#delivery.off('data', this.#receive).resume();
    this.#wake();
  }

  readonly #receive = ({ event: recorded, stored }: Delivered): void => {
    if (!recorded || !stored) return;
    const event = toLogEvent(recorded, stored);
    const count = this.#events.push(event);
    this.#bytes += event.bytes;
    if (isFullBatch(count, this.#bytes)) this.#delivery.pause();
    if (count === 1) this.#wake();
  };

  #finish(outcome: 'ended' | { error: unknown }): void {
    this.#outcome ??= outcome;
    this.#wake();
  }

  async #arrival(patience: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      timer = setTimeout(resolve, patience);
    });
    clearTimeout(timer);
    // Waits one turn, so that events which the socket already holds join this batch.
    await setImmediate();
  }
}
