import { TimeoutError } from 'p-timeout';
import { IndexTableError, messageOf, withoutCredentials, type ErrorCode } from '../../errors.js';

// Errors are told apart by name and code, not by class: a user's `Db` may come from another copy of the driver.

export const DUPLICATE_KEY = 11000;
export const IMMUTABLE_FIELD = 66;
export const NAMESPACE_NOT_FOUND = 26;
export const NAMESPACE_EXISTS = 48;
export const NO_SUCH_TRANSACTION = 251;

/** Unauthorized, AuthenticationFailed, APIStrictError, AtlasError. */
export const NOT_PERMITTED = [13, 18, 323, 8000];

/** TransactionTooLarge, TransactionExceededLifetimeLimitSeconds, TransactionTooLargeForCache, BSONObjectTooLarge. */
const TOO_LARGE = [257, 290, 388, 10334, 17419, 17420];

/** The smallest tiers of Atlas have limits of their own on a collection's name and a document's nesting, under one code. */
const ATLAS_ERROR = 8000;
const ATLAS_LIMITS = /too long|nest|depth/i;

const TRANSIENT = [
  ...[6, 7, 89, 9001], // a member cannot be reached
  ...[91, 133, 134, 189, 10107, 11600, 11602, 13435, 13436], // an election or a shutdown
  ...[24, 50, 64, 262], // a wait ran out
  ...[46, 112, 117, 175, 365, 11601], // another operation got in the way
  ...[63, 150, 13388], // a router's map of the shards is stale
];

const NEVER_SENT = /ServerSelection|PoolCleared|WaitQueueTimeout|NotConnected|TopologyClosed/;

interface DriverError {
  readonly name?: string;
  readonly code?: unknown;
  readonly errorLabels?: readonly string[];
}

export function hasServerCode(error: unknown, ...codes: readonly number[]): boolean {
  return codes.includes((error as DriverError).code as number);
}

export function hasLabel(error: unknown, label: string): boolean {
  return (error as DriverError).errorLabels?.includes(label) ?? false;
}

/** The server answered, and said that it did not do it. */
export function wasRefused(error: unknown): boolean {
  return (error as DriverError).name === 'MongoServerError';
}

export function wasNeverSent(error: unknown): boolean {
  return NEVER_SENT.test((error as DriverError).name ?? '');
}

export function isTooLarge(error: unknown): boolean {
  return (
    hasServerCode(error, ...TOO_LARGE) || (hasServerCode(error, ATLAS_ERROR) && ATLAS_LIMITS.test(messageOf(error)))
  );
}

export function isTransient(error: unknown): boolean {
  if (isTooLarge(error)) return false;
  return (
    error instanceof TimeoutError ||
    /Network|ServerSelection|PoolCleared|WaitQueueTimeout/.test((error as DriverError).name ?? '') ||
    hasServerCode(error, ...TRANSIENT) ||
    ['TransientTransactionError', 'RetryableWriteError', 'RetryableError'].some((label) => hasLabel(error, label))
  );
}

/** Keeps only the driver's words: its error objects can hold the URL, and whole documents. */
export function failure(code: ErrorCode, error: unknown): IndexTableError {
  if (error instanceof IndexTableError && code !== 'outcome-unknown') return error;
  const reason = error instanceof TimeoutError ? 'no answer in time' : withoutCredentials(messageOf(error));
  const serverCode = (error as DriverError).code;
  const details = typeof serverCode === 'number' ? { serverCode } : undefined;
  const lead = code === 'outcome-unknown' ? 'MongoDB did not confirm a write' : 'MongoDB';
  const own = code === 'unavailable' && isTooLarge(error) ? 'too-large' : code;
  return new IndexTableError(own, `${lead}: ${reason}`, { details });
}
