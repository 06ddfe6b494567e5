import { EventEmitter } from 'node:events';
import type { turnedAway } from './refusals.js';

/**
 * - `timeout`, and each key of `turnedAway`: nothing is done, and the call fails with that status.
 * - `hang`: nothing is done, and no answer comes.
 * - `lose-reply`, `withhold-reply` (appends): the events are written; then the call fails, or no answer comes.
 * - `omit-position` (appends): the reply does not say where the events landed.
 */
export type Fault = keyof typeof turnedAway | 'timeout' | 'hang' | 'lose-reply' | 'withhold-reply' | 'omit-position';
export type FaultyCall = 'append' | 'read' | 'subscribe' | 'features';

/** The ways in which a test can make the server misbehave. */
export class Faults extends EventEmitter<{ changed: []; end: []; silence: []; interrupt: [] }> {
  /** Makes this a follower, which sends calls that need the leader to that port. */
  leaderPort: number | undefined;
  /** Milliseconds that a subscription takes over each checkpoint's worth of events. */
  scanDelay = 0;
  /** Milliseconds before a read, subscription or append is taken up. */
  latency = 0;
  #held: { after: bigint; through: bigint } | undefined;
  readonly #planned = new Map<FaultyCall, { fault: Fault; times: number }[]>();

  constructor() {
    super();
    this.setMaxListeners(0);
  }

  /** The next calls of a kind meet the fault, after those already planned. `times` may be Infinity. */
  inject(call: FaultyCall, fault: Fault, times = 1): void {
    this.#planned.set(call, [...(this.#planned.get(call) ?? []), { fault, times }]);
  }

  /** A subscription waits at each event after one position, up to and including another, until `clear`. */
  hold(after: bigint, through = 2n ** 64n): void {
    this.#held = { after, through };
  }

  holds(position: bigint): boolean {
    return this.#held !== undefined && position > this.#held.after && position <= this.#held.through;
  }

  /** Open subscriptions end with an OK status. */
  endSubscriptions(): void {
    this.emit('end');
  }

  /** Open subscriptions stay open, on a healthy connection, and never send again. */
  silenceSubscriptions(): void {
    this.emit('silence');
  }

  /** Open reads and subscriptions fail with "Server Is Not Ready", as at the start of an election. */
  interruptReads(): void {
    this.emit('interrupt');
  }

  clear(): void {
    this.#planned.clear();
    this.leaderPort = this.#held = undefined;
    this.scanDelay = this.latency = 0;
    this.emit('changed');
  }

  take(call: FaultyCall): Fault | undefined {
    const planned = this.#planned.get(call)?.find(({ times }) => times > 0);
    if (planned) planned.times--;
    return planned?.fault;
  }
}
