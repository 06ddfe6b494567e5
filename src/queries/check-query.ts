import { setMaxListeners } from 'node:events';
import {
  anything,
  aSignal,
  aTimeout,
  aWholeNumber,
  checkOptions,
  expectation,
  oneOf,
  optional,
  type Expectation,
} from '../data/check-options.js';
import { isScalar } from '../data/plain-data.js';
import { limits } from '../limits.js';
import { isPosition } from '../log/position.js';
import type { WaitOptions } from './query-types.js';

const waiting = {
  waitFor: optional(expectation(`a position or 'latest'`, (value) => value === 'latest' || isPosition(value))),
  timeout: aTimeout,
  signal: aSignal,
};

const aPart = optional(expectation('a string, number, boolean, date or null', isScalar));
const bounded = {
  ...waiting,
  from: aPart,
  to: aPart,
  prefix: optional(expectation('text', (value) => typeof value === 'string')),
};
const ordered = { ...bounded, order: optional(oneOf('asc', 'desc')) };
const paged = { ...ordered, limit: optional(aWholeNumber(1, limits.pageSize)), cursor: anything };

const expected = { waiting, bounded, ordered, paged } satisfies Record<string, Record<string, Expectation>>;

/** Stands for options that were left out, which need no checking. */
export const NO_OPTIONS = Object.freeze({});

export function checkQuery(kind: keyof typeof expected, options: WaitOptions): void {
  if (options === NO_OPTIONS) return;
  checkOptions('Query', options, expected[kind], 'invalid-input');
  // Any number of queries may share a signal. Past ten listeners, Node would print a warning.
  if (options.signal) setMaxListeners(Infinity, options.signal);
}
