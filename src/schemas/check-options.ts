import { z } from 'zod';
import { IndexTableError, type ErrorCode } from '../errors.js';
import { isRecord } from '../values/plain-data.js';
import { isSchema } from './schema.js';

// Definitions also come from plain JavaScript, so what the compiler checks is checked again here.
// Each option's description completes the sentence `"name" must be …`.

export const anything = z.unknown().optional();
export const aBoolean = z.boolean().describe('true or false');
export const aText = z.string().min(1).describe('text');
export const aFunction = z.custom((value) => typeof value === 'function').describe('a function');
export const anObject = z.custom(isRecord).describe('an object');
export const aSchema = z.custom(isSchema).describe('a Standard Schema, such as a Zod schema');
export const aSignal = z.instanceof(AbortSignal).optional().describe('an AbortSignal');
export const aTimeout = aWholeNumber(0, 2 ** 31 - 1).optional();
export const aName = z
  .stringFormat('name', /^[a-z][\w-]{0,59}$/i)
  .describe('at most 60 letters, digits, hyphens and underscores, starting with a letter');
export const someNames = z
  .union([aText, z.array(aText).refine((names) => names.length > 0 && new Set(names).size === names.length)])
  .describe('a name or a list of different names');

export function aWholeNumber(least: number, most?: number): z.ZodType<number> {
  const number = z
    .int()
    .min(least)
    .max(most ?? Number.MAX_SAFE_INTEGER);
  return number.describe(`a whole number from ${least} ${most === undefined ? 'up' : `to ${most}`}`);
}

export function oneOf(...allowed: [string | boolean, ...(string | boolean)[]]): z.ZodType {
  return z.literal(allowed).describe(allowed.map((value) => JSON.stringify(value)).join(' or '));
}

/** Of definitions, which are told by a field that only they have. */
export function aListFrom(maker: string, field: string): z.ZodType {
  const made = z.custom((value) => isRecord(value) && field in value);
  return z.array(made).optional().describe(`a list of what ${maker} gives`);
}

export const optionsOf = z.strictObject;

/** Refuses an option that is unknown, missing or of the wrong kind, naming it. */
export function checkOptions(
  owner: string,
  options: unknown,
  expected: z.ZodObject,
  code: ErrorCode = 'invalid-definition',
): void {
  if (!isRecord(options)) throw new IndexTableError(code, `${owner}: expected an object of options`);
  const issues = expected.safeParse(options).error?.issues;
  if (!issues) return;
  const [unknown] = issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys' && !issue.path.length ? issue.keys : [],
  );
  if (unknown !== undefined) throw unknownName(owner, 'option', unknown, Object.keys(expected.shape), code);
  const name = String(issues[0]?.path[0]);
  checkValue(owner, name, options[name], expected.shape[name] as z.ZodType, code);
}

export function checkValue(
  owner: string,
  name: string,
  value: unknown,
  expected: z.ZodType,
  code: ErrorCode = 'invalid-definition',
): void {
  if (value !== undefined ? expected.safeParse(value).success : expected instanceof z.ZodOptional) return;
  const inner = expected instanceof z.ZodOptional ? (expected.unwrap() as z.ZodType) : undefined;
  throw new IndexTableError(code, `${owner}: "${name}" must be ${expected.description ?? inner?.description}`);
}

export function namesOf(named: readonly { readonly name: string }[]): string[] {
  return named.map(({ name }) => name);
}

export function findNamed<Named extends { readonly name: string }>(
  owner: string,
  kind: string,
  known: readonly Named[],
  wanted: { readonly name: string } | string,
): Named {
  const name = typeof wanted === 'string' ? wanted : wanted?.name;
  const found = known.find((each) => each.name === name);
  if (found) return found;
  throw unknownName(owner, kind, name, namesOf(known));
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
