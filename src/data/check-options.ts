import { IndexTableError, type ErrorCode } from '../errors.js';
import { fieldOf, isRecord, listOf } from './plain-data.js';
import { isSchema } from './schema.js';

// Definitions also come from plain JavaScript, so what the compiler checks is checked again here.

export interface Expectation {
  readonly description: string;
  readonly isMet: (value: unknown) => boolean;
}

export function expectation(description: string, isMet: (value: unknown) => boolean): Expectation {
  return { description, isMet };
}

const isText = (value: unknown): boolean => typeof value === 'string' && value !== '';

export const anything = expectation('anything', () => true);
export const aBoolean = expectation('true or false', (value) => typeof value === 'boolean');
export const aFunction = expectation('a function', (value) => typeof value === 'function');
export const anObject = expectation('an object', isRecord);
export const aSchema = expectation('a Standard Schema, such as a Zod schema', isSchema);
export const aName = expectation(
  'at most 60 letters, digits, hyphens and underscores, starting with a letter',
  (value) => typeof value === 'string' && /^[a-z][\w-]{0,59}$/i.test(value),
);
export const someNames = expectation('a name or a list of different names', (value) => {
  const names = listOf(value);
  return names.length > 0 && names.every(isText) && new Set(names).size === names.length;
});

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const aSignal = optional(expectation('an AbortSignal', (value) => value instanceof AbortSignal));
export const aTimeout = optional(aWholeNumber(0, LONGEST_TIMER_MS));

export function aWholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): Expectation {
  return expectation(
    `a whole number from ${least}${most === Number.MAX_SAFE_INTEGER ? ' up' : ` to ${most}`}`,
    (value) => typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most,
  );
}

export function oneOf(...allowed: readonly unknown[]): Expectation {
  return expectation(allowed.map((value) => JSON.stringify(value)).join(' or '), (value) => allowed.includes(value));
}

export function optional({ description, isMet }: Expectation): Expectation {
  return expectation(description, (value) => value === undefined || isMet(value));
}

/** Refuses an option that is unknown, missing or of the wrong kind, naming it. */
export function checkOptions(
  owner: string,
  options: unknown,
  expected: Readonly<Record<string, Expectation>>,
  code: ErrorCode = 'invalid-definition',
): void {
  if (!isRecord(options)) throw new IndexTableError(code, `${owner}: expected an object of options`);
  for (const name in options) {
    if (!fieldOf(expected, name)) throw unknownName(owner, 'option', name, Object.keys(expected), code);
  }
  for (const name in expected) {
    const { description, isMet } = expected[name] ?? anything;
    if (!isMet(options[name])) throw new IndexTableError(code, `${owner}: "${name}" must be ${description}`);
  }
}

/** Refuses a name that is not among the known ones, where those can be told. */
export function checkNames(owner: string, kind: string, names: readonly string[], known?: readonly string[]): void {
  const stranger = known && names.find((name) => !known.includes(name));
  if (known && stranger !== undefined) throw unknownName(owner, kind, stranger, known, 'invalid-definition');
}

export function checkDistinct(owner: string, kind: string, names: readonly string[]): void {
  const repeated = names.find((name, at) => names.indexOf(name) !== at);
  if (repeated !== undefined) {
    throw new IndexTableError('invalid-definition', `${owner}: the ${kind} name "${repeated}" is used twice`);
  }
}

export function unknownName(
  owner: string,
  kind: string,
  name: string,
  known: Iterable<string>,
  code: ErrorCode = 'not-found',
): IndexTableError {
  const choices = [...known].join(', ') || 'none';
  return new IndexTableError(code, `${owner}: unknown ${kind} ${JSON.stringify(name)} (known: ${choices})`);
}
