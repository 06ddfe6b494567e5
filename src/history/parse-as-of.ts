import { IndexTableError } from '../errors.js';
import { isPosition, type Position } from '../log/position.js';
import { DATE_FORMS, parseDate } from '../values/dates.js';

/** `asOf` as a request or a command line gives it. */
export function parseAsOf(text: string | undefined): Date | Position | undefined {
  if (text === undefined) return undefined;
  const asOf = parseDate(text) ?? (isPosition(text) ? text : undefined);
  if (asOf !== undefined) return asOf;
  throw new IndexTableError('invalid-input', `${JSON.stringify(text)} must be a position, or ${DATE_FORMS}`);
}
