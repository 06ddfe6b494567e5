export const ERROR_CODES = [
  'invalid-definition',
  'invalid-setup',
  'invalid-input',
  'invalid-event',
  'handler-failed',
  'not-found',
  'too-large',
  'overloaded',
  'rejected',
  'duplicate-key',
  'revision-conflict',
  'idempotency-conflict',
  'stream-deleted',
  'timeout',
  'aborted',
  'not-ready',
  'halted',
  'parked',
  'log-mismatch',
  'unavailable',
  'outcome-unknown',
  'closed',
] as const;

export type ErrorCode = (typeof ERROR_CODES)[number];

export type ErrorDetails = Readonly<Record<string, string | number>>;

/** One thing that a schema found wrong with a command's input. */
export interface Issue {
  /** The steps from the input to the field. None, where it is about the whole. */
  readonly path: readonly string[];
  readonly message: string;
}

interface ErrorOptions {
  readonly cause?: unknown;
  readonly details?: ErrorDetails;
  readonly issues?: readonly Issue[];
}

const brand = Symbol.for('indextable.error');

/** Every failure that indextable reports. Branch on `code`; the message is for people. */
export class IndexTableError extends Error {
  override readonly name = 'IndexTableError';
  readonly code: ErrorCode;
  /** The names in the message, as data: `stream`, `position`, `projection`, `rule` and the like. */
  readonly details: ErrorDetails;
  /** Where a schema has refused a command's input: the first hundred things that it found wrong. */
  declare readonly issues?: readonly Issue[];

  constructor(code: ErrorCode, message: string, options: ErrorOptions = {}) {
    super(message, options);
    this.code = code;
    this.details = options.details ?? {};
    if (options.issues) this.issues = options.issues;
    Object.defineProperty(this, brand, { value: true });
  }

  // A config file may import another copy of the package than the CLI that loads it.
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (this !== IndexTableError) return super[Symbol.hasInstance](value);
    return typeof value === 'object' && value !== null && brand in value;
  }
}

export function hasCode<Code extends ErrorCode>(
  error: unknown,
  ...codes: Code[]
): error is IndexTableError & { code: Code } {
  return error instanceof IndexTableError && codes.some((code) => code === error.code);
}

export function aborted(signal: AbortSignal): IndexTableError {
  return new IndexTableError('aborted', 'The signal was aborted', { cause: signal.reason });
}

export function streamDeleted(stream: string, cause?: unknown): IndexTableError {
  const message = `The stream ${JSON.stringify(stream)} is deleted for good`;
  return new IndexTableError('stream-deleted', message, { cause, details: { stream } });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Hides the user name and password of every URL in a text, and the keys and signatures of Azure Storage. */
export function withoutCredentials(text: string): string {
  // A pattern that ends in "@" would take quadratic time on a long text without one.
  return text
    .replace(/:\/\/\S*/g, (rest) => (rest.includes('@') ? `://***${rest.slice(rest.lastIndexOf('@'))}` : rest))
    .replace(/\b(AccountKey|sig)=[\w+/=%-]+/gi, '$1=***');
}
