import { IndexTableError, messageOf, withoutCredentials } from '../../errors.js';

/** Errors are told apart by their fields, since each client package has classes of its own. */
interface ClientError {
  readonly type?: string;
  readonly code?: unknown;
  readonly actualVersion?: bigint | 'no_stream';
  readonly actualState?: bigint | 'no_stream';
}

const GRPC_INVALID_ARGUMENT = 3;
/** A server's answers while it starts or has no leader, and the client's own while it replaces its channel after one. */
const NOT_ADMITTED =
  /Server (is )?(not ready|too busy)|No leader info available|Channel closed before call started|Channel has been shut down/i;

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

export function isInvalidArgument(error: unknown): boolean {
  return clientErrorOf(error).code === GRPC_INVALID_ARGUMENT;
}

/** No record starts at the position: a subscription is told so by the status, and a read only by the message. */
export function isInvalidPosition(error: unknown): boolean {
  return isInvalidArgument(error) || /ReadAllResult: InvalidPosition/.test(causeTextOf(error));
}

/** Whether a call was refused before anything was done, for a reason that soon passes. */
export function wasTurnedAway(error: unknown): boolean {
  return hasType(error, 'not-leader') || NOT_ADMITTED.test(causeTextOf(error));
}

export function isTooLarge(error: unknown): boolean {
  return hasType(error, 'maximum-append-size-exceeded') || (isInvalidArgument(error) && /size/i.test(messageOf(error)));
}

/** Whether a failed write certainly left no trace: it was turned away, or never left this process. */
export function wasNotWritten(error: unknown): boolean {
  return (
    wasTurnedAway(error) ||
    hasType(error, 'access-denied', 'stream-deleted', 'maximum-append-size-exceeded') ||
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

/** The client's message alone. Ours may quote a stream's name, which could say anything. */
function causeTextOf(error: unknown): string {
  const cause = clientErrorOf(error);
  return cause instanceof Error ? cause.message : '';
}

function clientErrorOf(error: unknown): ClientError {
  return (error instanceof IndexTableError ? error.cause : error) ?? {};
}
