import pLimit, { type LimitFunction } from 'p-limit';
import { hasCode } from '../../errors.js';

/**
 * Sends calls of one kind, a few at a time. The rest wait for as long as the server answers. Once it has answered none
 * for a whole deadline of their wait they fail unsent, rather than each spend a deadline of its own.
 */
export class Lane {
  readonly #limit: LimitFunction;
  readonly #deadline: number;
  readonly #giveUp: () => Error;
  #answeredAt = 0;
  #failedAt = 0;

  constructor(width: number, deadline: number, giveUp: () => Error) {
    this.#limit = pLimit(width);
    this.#deadline = deadline;
    this.#giveUp = giveUp;
  }

  /** The call must wait only for the server, and never for another call of this lane. */
  send<Result>(call: () => Promise<Result>): Promise<Result> {
    const queuedAt = performance.now();
    return this.#limit(async () => {
      if (this.#failedAt - Math.max(queuedAt, this.#answeredAt) >= this.#deadline) throw this.#giveUp();
      try {
        const result = await call();
        this.#answeredAt = performance.now();
        return result;
      } catch (error) {
        if (hasCode(error, 'unavailable', 'outcome-unknown')) this.#failedAt = performance.now();
        else this.#answeredAt = performance.now();
        throw error;
      }
    });
  }
}
