import { z } from 'zod';
import { IndexTableError, type ErrorCode } from '../../errors.js';
import { limits } from '../../limits.js';
import { checkOptions, optionsOf } from '../../schemas/check-options.js';
import { misfitOf } from '../../schemas/json-schema.js';
import { isList, isRecord, isScalar, kindOf, type Scalar } from '../../values/plain-data.js';
import type { Condition } from './conditions.js';
import type { DeclaredTypes, RowShape } from './row-shape.js';

const VALUE = 'a string, number, boolean, date or null';
const someValues = z
  .custom((values) => isList(values) && values.length <= limits.valuesPerCondition && [...values].every(isScalar))
  .optional()
  .describe(`a list of at most ${limits.valuesPerCondition} strings, numbers, booleans, dates or nulls`);
const aBound = z
  .custom((bound) => isScalar(bound) && bound !== null)
  .optional()
  .describe('a string, number, boolean or date');
const operators = optionsOf({
  in: someValues,
  all: someValues,
  not: z.custom(isScalar).optional().describe(VALUE),
  from: aBound,
  to: aBound,
});

/** Checks a `where` against the row, and gives its conditions in a fixed order. */
export function parseWhere(
  owner: string,
  where: object,
  shape: RowShape,
  types: DeclaredTypes,
  code: ErrorCode,
): Condition[] {
  const refuse = (problem: string): never => {
    throw new IndexTableError(code, `${owner}, where: ${problem}`);
  };
  const fields = Object.keys(where).sort();
  if (fields.length > limits.conditions) refuse(`it may have at most ${limits.conditions} conditions`);
  return fields.flatMap((field): Condition[] => {
    shape.checkKeyPath(owner, field, code);
    const given: unknown = Reflect.get(where, field);
    if (!isScalar(given) && !isRecord(given)) {
      refuse(`"${field}" must be ${VALUE}, or have "in", "all", "not", "from" or "to". It is ${kindOf(given)}`);
    }
    if (isRecord(given)) checkOptions(`${owner}, where "${field}"`, given, operators, code);
    const operands = isRecord(given) ? given : { value: given };
    for (const value of Object.values(operands).flat() as (Scalar | undefined)[]) {
      const misfit = value !== undefined && misfitOf(field, shape.typesAt(field, types), value);
      if (misfit) refuse(misfit);
    }
    const { from, to, ...others } = operands;
    const conditions = Object.keys(others)
      .sort()
      .map((operator) => {
        // An open bound is meant. Dropping any other condition would give rows that the caller meant to keep out.
        if (others[operator] === undefined) refuse(`"${field}" has "${operator}" without a value`);
        return { field, [operator]: others[operator] };
      });
    const range = { ...(from !== undefined && { from }), ...(to !== undefined && { to }) };
    return Object.keys(range).length > 0 ? [...conditions, { field, ...range }] : conditions;
  });
}
