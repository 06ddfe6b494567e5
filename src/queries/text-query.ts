import { IndexTableError } from '../errors.js';
import type { WaitOptions } from './query-types.js';
import { INTEGER } from './text-values.js';

/** A query as a URL or a command line gives it. */
export interface TextQuery {
  readonly key?: readonly string[];
  readonly from?: string;
  readonly to?: string;
  readonly prefix?: string;
  /** As JSON. */
  readonly where?: string;
  readonly distinct?: string;
  readonly by?: string;
  readonly order?: string;
  readonly limit?: string;
  readonly cursor?: string;
  readonly waitFor?: string;
  readonly timeout?: string;
}

/** The options that a lookup by id takes too. */
export function parseTextWait({ waitFor, timeout }: TextQuery): Pick<WaitOptions, 'waitFor' | 'timeout'> {
  const options = waitFor === undefined ? {} : { waitFor };
  return timeout === undefined ? options : { ...options, timeout: parseInteger('timeout', timeout) };
}

export function parseInteger(name: string, text: string): number {
  if (INTEGER.test(text)) return Number(text);
  throw new IndexTableError('invalid-input', `"${name}" must be a whole number, not ${JSON.stringify(text)}`);
}
