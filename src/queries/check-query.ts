import { setMaxListeners } from 'node:events';
import { z } from 'zod';
import { limits } from '../limits.js';
import { isPosition } from '../log/position.js';
import {
  aBoolean,
  anObject,
  anything,
  aSignal,
  aText,
  aTimeout,
  aWholeNumber,
  checkOptions,
  oneOf,
  optionsOf,
} from '../schemas/check-options.js';
import { isScalar } from '../values/plain-data.js';
import type { WaitOptions } from './query-types.js';

const aPart = z.custom(isScalar).optional().describe('a string, number, boolean, date or null');
const aPosition = z.literal('latest').or(z.custom(isPosition)).optional().describe(`a position or 'latest'`);

const waiting = optionsOf({ waitFor: aPosition, timeout: aTimeout, signal: aSignal });
const bounded = waiting.extend({ from: aPart, to: aPart, prefix: z.string().optional().describe('text') });
const order = oneOf('asc', 'desc').optional();
const limit = aWholeNumber(1, limits.pageSize).optional();
const paged = bounded.extend({ order, limit, cursor: anything });
const filter = { where: anObject.optional(), distinct: aBoolean.optional() };
const expected = {
  ...{ waiting, paged, filtered: paged.extend(filter), top: bounded.extend({ by: aText, limit }) },
  ...{ count: bounded.extend(filter), iterate: bounded.extend({ ...filter, order }) },
};

/** Stands for options that were left out, which need no checking. */
export const NO_OPTIONS = Object.freeze({});

export function checkQuery(kind: keyof typeof expected, options: WaitOptions): void {
  if (options === NO_OPTIONS) return;
  checkOptions('Query', options, expected[kind], 'invalid-input');
  // Any number of queries may share a signal. Past ten listeners, Node would print a warning.
  if (options.signal) setMaxListeners(Infinity, options.signal);
}
