import type { StandardSchemaV1 } from '@standard-schema/spec';
import { IndexTableError } from '../errors.js';
import { DATE_FORMS, parseDate, withZone } from '../values/dates.js';
import { edited, editsBetween, nameOfPath, valueAt, type Edit } from '../values/paths.js';
import { traitsOf } from './schema-traits.js';

export type Schema = StandardSchemaV1;
export type Input<Of extends Schema> = StandardSchemaV1.InferInput<Of>;
export type Output<Of extends Schema> = StandardSchemaV1.InferOutput<Of>;

// Without these members, TypeScript widens a handler's `{ status: 'open' }` to `string`, and then refuses it.
/* eslint-disable @typescript-eslint/no-empty-object-type */
type Literal =
  '' | (string & {}) | 0 | (number & {}) | boolean | null | undefined | Date | readonly Literal[] | Literals | {};
type Literals = { [field: string]: Literal };

/** The schema of a row or a state. */
export type ObjectSchema = StandardSchemaV1<unknown, Literals | object>;

/** Any schema, where a function returns its input. */
export type LiteralInputSchema = StandardSchemaV1<Literal, unknown>;

const ISSUES = { inMessage: 5, listed: 100 };

export function isSchema(value: unknown): value is Schema {
  return typeof (value as Partial<Schema> | undefined)?.['~standard']?.validate === 'function';
}

export type Outcome = StandardSchemaV1.Result<unknown>;

/** Runs a schema so that it gives the same on every machine: a time without a zone is taken for UTC. */
export function validate(schema: Schema, value: unknown): Outcome {
  const outcome = validateNow(schema, value);
  const texts = outcome.issues ? NO_DATES : coercedDates(schema, value, outcome.value, lacksZone);
  if (texts.length === 0) return outcome;
  const zoned = texts.map(({ path, value: text }) => ({ path, value: withZone(text as string) }));
  const again = validateNow(schema, edited(value, zoned));
  return again.issues ? outcome : again;
}

/** The schema's output, or an `invalid-input` error that lists what does not fit. */
export function parse(schema: Schema, value: unknown): unknown {
  return outputOf(validate(schema, value));
}

/** For input from outside, which may be checked asynchronously. */
export async function parseAsync(schema: Schema, value: unknown): Promise<unknown> {
  const output = outputOf(await schema['~standard'].validate(value));
  checkDates(schema, value, output);
  return output;
}

/** Refuses what a schema has turned into a date by guessing. */
export function checkDates(schema: Schema, input: unknown, output: unknown): void {
  const [guessed] = coercedDates(schema, input, output, needsGuessing);
  if (!guessed) return;
  const issues = [{ path: guessed.path.map(String), message: `Must be ${DATE_FORMS}` }];
  throw new IndexTableError('invalid-input', `${nameOfPath(guessed.path)} must be ${DATE_FORMS}`, { issues });
}

export function outputOf(outcome: Outcome): unknown {
  if (!outcome.issues) return outcome.value;
  const issues = outcome.issues
    .slice(0, ISSUES.listed)
    .map((issue) => ({ path: pathOf(issue), message: issue.message }));
  const lines = issues.slice(0, ISSUES.inMessage).map(({ path, message }) => {
    return path.length > 0 ? `${path.join('.')}: ${message}` : message;
  });
  const rest = outcome.issues.length - lines.length;
  throw new IndexTableError('invalid-input', [...lines, ...(rest > 0 ? [`and ${rest} more`] : [])].join('; '), {
    issues,
  });
}

export function pathOf({ path = [] }: StandardSchemaV1.Issue): string[] {
  return path.map((step) => String(typeof step === 'object' ? step.key : step));
}

function validateNow(schema: Schema, value: unknown): Outcome {
  const outcome = schema['~standard'].validate(value);
  if (!(outcome instanceof Promise)) return outcome;
  outcome.catch(() => undefined);
  throw new IndexTableError('invalid-input', 'the schema threw or is asynchronous, which only a command input may be');
}

const NO_DATES: readonly Edit[] = [];

/** The parts of the input that pass the test, among those that the schema hands to `Date`. */
function coercedDates(
  schema: Schema,
  input: unknown,
  output: unknown,
  test: (value: unknown) => boolean,
): readonly Edit[] {
  const { findDates } = traitsOf(schema);
  if (findDates === null) return NO_DATES;
  const found: Edit[] = [];
  if (findDates) findDates(input, [], { test, found });
  else {
    for (const { path, value: date } of editsBetween(input, output)) {
      const value = valueAt(input, path);
      if (date instanceof Date && +date === timeOf(value) && test(value)) found.push({ path, value });
    }
  }
  return found;
}

function lacksZone(value: unknown): boolean {
  return typeof value === 'string' && !value.endsWith('Z') && withZone(value) !== value;
}

function needsGuessing(value: unknown): boolean {
  if (value instanceof Date || typeof value === 'number') return false;
  return (typeof value !== 'string' || !parseDate(value)) && !Number.isNaN(timeOf(value));
}

function timeOf(value: unknown): number {
  return typeof value === 'bigint' || typeof value === 'symbol' ? NaN : new Date(value as string).getTime();
}
