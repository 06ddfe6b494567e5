import { messageOf } from '../errors.js';
import { parse, type Schema } from '../schemas/schema.js';
import { traitsOf } from '../schemas/schema-traits.js';
import { editsBetween, nameOfPath } from '../values/paths.js';
import { isRecord, kindOf } from '../values/plain-data.js';

/** A handler's result as it is stored. */
export function parseRow(schema: Schema, result: object): Record<string, unknown> {
  const row = outputOf(schema, result, 'the row does not fit its schema');
  const { invents, transforms } = traitsOf(schema);
  if (!(invents || transforms) || editsBetween(result, row).length === 0) return row;
  // The stored row goes through the schema again with each later event, and a replay must give the same.
  for (const again of [row, result]) {
    const [change] = editsBetween(row, outputOf(schema, again, "the row's schema refuses its own output"));
    if (!change) continue;
    const remedy = 'It runs again with every event, so work the value out in the handler';
    throw new TypeError(`the row's schema changes ${nameOfPath(change.path)} each time that it runs. ${remedy}`);
  }
  return row;
}

function outputOf(schema: Schema, value: object, problem: string): Record<string, unknown> {
  try {
    const row = parse(schema, value);
    if (isRecord(row)) return row;
    throw new TypeError(`it is ${kindOf(row)}, not a plain object`);
  } catch (cause) {
    throw new TypeError(`${problem}: ${messageOf(cause)}`, { cause });
  }
}
