import type { StandardSchemaV1 } from '@standard-schema/spec';
import { IndexTableError } from '../errors.js';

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

const ISSUES_SHOWN = 5;

export function isSchema(value: unknown): value is Schema {
  return typeof (value as Partial<Schema> | undefined)?.['~standard']?.validate === 'function';
}

/** The schema's output, or an `invalid-input` error that lists what does not fit. */
export function parse(schema: Schema, value: unknown): unknown {
  const result = schema['~standard'].validate(value);
  if (!(result instanceof Promise)) return outputOf(result);
  result.catch(() => undefined);
  throw new IndexTableError('invalid-input', 'the schema threw or is asynchronous, which only a command input may be');
}

export async function parseAsync(schema: Schema, value: unknown): Promise<unknown> {
  return outputOf(await schema['~standard'].validate(value));
}

function outputOf(result: StandardSchemaV1.Result<unknown>): unknown {
  if (!result.issues) return result.value;
  const lines = result.issues.slice(0, ISSUES_SHOWN).map(({ path = [], message }) => {
    const field = path.map((step) => String(typeof step === 'object' ? step.key : step)).join('.');
    return field ? `${field}: ${message}` : message;
  });
  throw new IndexTableError('invalid-input', lines.join('; '));
}
