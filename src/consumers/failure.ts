import pRetry from 'p-retry';
import { hasCode, IndexTableError, type ErrorCode } from '../errors.js';
import type { Bookmark } from '../log/event-log.js';

const LONGEST_MESSAGE = 2_000;

/** Why a partition halted, an event was parked or a build failed. */
export type Failure = {
  readonly code: ErrorCode;
  readonly message: string;
  readonly stream?: string;
  readonly position?: string;
  readonly revision?: number;
};

/** Thrown where a guard did not hold, so that the work is started over. */
export class Overtaken extends IndexTableError {
  constructor() {
    super('unavailable', 'Another process wrote to the projection at the same time');
  }
}

/** Runs guarded work again after a race or a lost reply. */
export function untilNotOvertaken<Result>(work: () => Promise<Result>): Promise<Result> {
  return pRetry(work, {
    ...{ retries: 20, minTimeout: 2, maxTimeout: 500, randomize: true },
    shouldRetry: ({ error }) => error instanceof Overtaken || hasCode(error, 'outcome-unknown'),
  });
}

/** Whether trying again with the same code and log would fail in the same way. */
export function isLasting(error: unknown): error is IndexTableError {
  return hasCode(error, 'invalid-event', 'handler-failed', 'log-mismatch', 'too-large');
}

export function toFailure({ code, message, details: { stream, position, revision } }: IndexTableError): Failure {
  const place = stream === undefined ? {} : { stream: String(stream), position: String(position) };
  return {
    code,
    message: message.slice(0, LONGEST_MESSAGE),
    ...place,
    ...(typeof revision === 'number' && { revision }),
  };
}

export function logMismatch(projection: string, { position }: Bookmark): IndexTableError {
  return new IndexTableError(
    'log-mismatch',
    `The checkpoint of projection "${projection}", position ${position}, names an event that this log does not hold. ` +
      'If the log was restored or replaced on purpose, or a scavenge has removed that event, rebuild the projection',
  );
}

/** Nothing, where the work fails for good. */
export function unlessLasting<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (isLasting(error)) return undefined;
    throw error;
  }
}
