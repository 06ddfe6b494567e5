import { hasCode, IndexTableError } from '../errors.js';
import type { Checkpoint } from './checkpoints.js';
import type { Failure } from './generation.js';

const LONGEST_MESSAGE = 2_000;

/** Whether trying again with the same code and log would fail in the same way. */
export function isLasting(error: unknown): error is IndexTableError {
  return hasCode(error, 'invalid-event', 'handler-failed', 'log-mismatch', 'too-large');
}

export function toFailure({ code, message, details: { stream, position } }: IndexTableError): Failure {
  const place = stream === undefined ? {} : { stream: String(stream), position: String(position) };
  return { code, message: message.slice(0, LONGEST_MESSAGE), ...place };
}

export function logMismatch({ projection, position }: Checkpoint): IndexTableError {
  return new IndexTableError(
    'log-mismatch',
    `The checkpoint of projection "${projection}", position ${position}, names an event that this log does not hold. ` +
      'If the log was restored or replaced on purpose, or a scavenge has removed that event, rebuild the projection',
  );
}
