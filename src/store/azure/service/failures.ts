import { IndexTableError, messageOf, withoutCredentials } from '../../../errors.js';

/** What the client throws. Its other fields hold the request, with the key's signature or the SAS. */
interface ClientError {
  readonly name?: string;
  readonly code?: string;
  readonly statusCode?: number;
  readonly details?: { readonly odataError?: { readonly code?: string } };
}

const NEVER_SENT = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'EHOSTUNREACH', 'ENETUNREACH'];
const LONGEST_REASON = 300;

/**
 * - `unreachable` and `busy`: nothing happened, and another try may do.
 * - `in-doubt`: a write may have happened, or may yet.
 * - `refused`: an entity was not as an operation needed it.
 */
export type Kind = 'unreachable' | 'busy' | 'in-doubt' | 'refused' | 'no-table' | 'denied' | 'other';

export class RequestFailure extends IndexTableError {
  /** `operation` is the place in its transaction of the one that failed. */
  constructor(
    readonly kind: Kind,
    message: string,
    readonly operation?: number,
  ) {
    super('unavailable', message);
  }
}

export function toFailure(error: unknown, description: string): RequestFailure {
  const { name, statusCode, details, code = details?.odataError?.code } = error as ClientError;
  const text = messageOf(error);
  const said = /"value":"(.*?)(\\n|")/.exec(text)?.[1] ?? /<Message>(.*)/.exec(text)?.[1] ?? text.split('\n')[0] ?? '';
  const reason = name === 'AbortError' ? 'no answer in time' : [statusCode, code, said].filter(Boolean).join(' ');
  const message = `${description} failed: ${withoutCredentials(reason).slice(0, LONGEST_REASON)}`;
  const [, operation] = /^(\d+):/.exec(text) ?? [];
  return new RequestFailure(kindOf(name, statusCode, code), message, operation ? Number(operation) : undefined);
}

function kindOf(name = '', status: number | undefined, code = ''): Kind {
  if (code === 'TableNotFound' || code === 'TableBeingDeleted') return 'no-table';
  if (status === 404 || status === 409 || status === 412) return 'refused';
  if (status === 401 || status === 403 || /Authentication|Credential/.test(name)) return 'denied';
  if (status === 503 || status === 429) return 'busy';
  if (status !== undefined && status >= 400 && status < 500 && status !== 408) return 'other';
  return NEVER_SENT.includes(code) ? 'unreachable' : 'in-doubt';
}

export function isKind(error: unknown, ...kinds: Kind[]): error is RequestFailure {
  return error instanceof RequestFailure && kinds.includes(error.kind);
}

/** For a failure after which something may have been written. */
export function outcomeUnknown(error: unknown): IndexTableError {
  return new IndexTableError('outcome-unknown', messageOf(error));
}
