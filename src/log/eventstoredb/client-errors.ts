import { IndexTableError, messageOf, withoutCredentials } from '../../errors.js';

/** Errors are told apart by their fields, since each client package has classes of its own. */
interface ClientError {
  readonly type?: string;
  readonly code?: unknown;
  readonly actualVersion?: bigint | 'no_stream';
  readonly actualState?: bigint | 'no_stream';
}

const GRPC_INVALID_ARGUMENT = 3;

export function unavailable(log: string, cause: unknown): IndexTableError {
  if (cause instanceof IndexTableError) return cause;
  const reason = hasType(cause, 'access-denied')
    ? 'access was denied. Check the credentials; projecting needs the right to read $all.'
    : withoutCredentials(messageOf(cause));
  return new IndexTableError('unavailable', `The log at ${log} is unavailable: ${reason}`, { cause });
}

export function hasType(error: unknown, ...types: string[]): boolean {
  return types.includes(clientErrorOf(error).type ?? '');
}

/** The newer package's reads keep the status only in their message. */
export function isInvalidArgument(error: unknown): boolean {
  return (
    clientErrorOf(error).code === GRPC_INVALID_ARGUMENT || /InvalidArgument|invalid argument/.test(messageOf(error))
  );
}

export function isTooLarge(error: unknown): boolean {
  return hasType(error, 'maximum-append-size-exceeded') || (isInvalidArgument(error) && /size/i.test(messageOf(error)));
}

/** Whether a failed write certainly left no trace: it was turned away, or never left this process. */
export function wasNotWritten(error: unknown): boolean {
  return (
    hasType(error, 'not-leader', 'access-denied', 'stream-deleted', 'maximum-append-size-exceeded') ||
    isInvalidArgument(error) ||
    /No connection established|Name resolution failed|Failed to discover/.test(messageOf(error))
  );
}

/** The stream's revision, as a `wrong-expected-version` error reports it. */
export function actualRevisionOf(error: unknown): bigint | undefined {
  const { actualVersion, actualState } = clientErrorOf(error);
  const actual = actualVersion ?? actualState;
  return actual === 'no_stream' ? -1n : actual;
}

function clientErrorOf(error: unknown): ClientError {
  return (error instanceof IndexTableError ? error.cause : error) ?? {};
}
