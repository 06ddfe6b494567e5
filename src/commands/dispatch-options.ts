import { setMaxListeners } from 'node:events';
import { limits } from '../limits.js';
import { NO_STREAM, type Metadata } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import { anObject, aSignal, aText, aTimeout, aWholeNumber, checkOptions, optionsOf } from '../schemas/check-options.js';

export interface DispatchOptions {
  /** Stored with each of the command's events. */
  readonly metadata?: Metadata;
  /** A command sent again with the same key takes effect once, and gives the first result. */
  readonly idempotencyKey?: string;
  /** Refuses the command unless the stream is at this revision; -1 for a stream with no events. */
  readonly expectedRevision?: number;
  /** Stored in the metadata as `$correlationId`. */
  readonly correlationId?: string;
  /** Stored in the metadata as `$causationId`. */
  readonly causationId?: string;
  /** The longest wait for an outcome, in milliseconds. The default is 30,000. */
  readonly timeout?: number;
  readonly signal?: AbortSignal;
}

export interface Dispatched {
  /** Give it to a query as `waitFor`, to read your own write. */
  readonly position: Position;
  readonly stream: string;
  readonly revision: number;
}

const anId = aText.max(limits.nameLength).optional().describe(`text of 1 to ${limits.nameLength} characters`);

const expected = optionsOf({
  metadata: anObject.optional(),
  idempotencyKey: anId,
  expectedRevision: aWholeNumber(NO_STREAM).optional(),
  correlationId: anId,
  causationId: anId,
  timeout: aTimeout,
  signal: aSignal,
});

export function checkDispatchOptions(options: DispatchOptions): void {
  checkOptions('dispatch', options, expected, 'invalid-input');
  // Any number of commands may share a signal. Past ten listeners, Node would print a warning.
  if (options.signal) setMaxListeners(Infinity, options.signal);
}

/** The two ids go under the names that EventStoreDB's own tools read. */
export function metadataOf({ metadata, correlationId, causationId }: DispatchOptions): Metadata | undefined {
  if (correlationId) metadata = { ...metadata, $correlationId: correlationId };
  return causationId ? { ...metadata, $causationId: causationId } : metadata;
}
