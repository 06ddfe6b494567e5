import { IndexTableError } from '../../errors.js';
import { limits } from '../../limits.js';
import type { WaitOptions } from '../../queries/query-types.js';
import type { KeyPart } from '../../queries/text-query-parser.js';
import type { Call, Parameters } from '../operation.js';
import { boolean, choice, described, integer, list, text } from '../schemas.js';

export const waiting = {
  waitFor: described(text, "A command's position, or latest: answers only once the projection has passed it"),
  timeout: described({ ...integer, minimum: 0, maximum: limits.httpWaitMs }, 'The longest wait in ms; 5000 by default'),
};

export const limit = described({ ...integer, minimum: 1, maximum: limits.pageSize }, '100 by default');

export const filtering = {
  where: described(
    { ...text, contentMediaType: 'application/json' },
    'A JSON object. Each path of the row takes a value, or an object with "in", "all", "not", "from" or "to"',
  ),
  distinct: described(boolean, 'Gives a row once, also across pages'),
};

/** What the routes of an index or of totals take, from the fewest parameters to the most. */
export function keyParameters(parts: readonly KeyPart[]): Record<'keyed' | 'bounded' | 'paged', Parameters> {
  const fields = parts.map(({ field, type }) => (type ? `${field} (${type})` : field)).join(', ') || 'none';
  const keyed = { key: described(list(text), `The key or its leading parts, as text: ${fields}`), ...waiting };
  const bounded = {
    ...keyed,
    from: described(text, 'Inclusive bound on the next part of the key or sort'),
    to: described(text, 'Exclusive bound on that part'),
    prefix: described(text, 'What that part starts with'),
  };
  const paged = { ...bounded, order: choice('asc', 'desc'), limit, cursor: described(text, 'From the page before') };
  return { keyed, bounded, paged };
}

/** A wait is capped, and ends when its caller leaves. Lookups that do not wait are spared the cost of a signal. */
export function boundedWait<Options extends WaitOptions>(options: Options, call: Call): Options {
  if ((options.timeout ?? 0) > limits.httpWaitMs) {
    throw new IndexTableError('invalid-input', `"timeout" may be at most ${limits.httpWaitMs} ms`);
  }
  return options.waitFor === undefined ? options : { ...options, signal: call.whileConnected() };
}
