import { IndexTableError } from '../errors.js';
import { beyond, isWithin } from '../keys/key-range.js';
import { MAX_KEY_BYTES, type KeyRange } from '../store/store.js';

// A cursor is the last key that a page covered. It names no generation, so it outlives a rebuild.

export function toCursor(key: string): string {
  return Buffer.from(key).toString('base64url');
}

/** What is left of a query's range. A cursor can only narrow it. */
export function afterCursor(range: KeyRange, cursor: unknown, reverse: boolean): KeyRange {
  if (cursor === undefined || cursor === null) return range;
  const key =
    typeof cursor === 'string' && cursor.length < 2 * MAX_KEY_BYTES ? Buffer.from(cursor, 'base64url').toString() : '';
  const isKey = key !== '' && toCursor(key) === cursor && !key.includes('\0') && Buffer.byteLength(key) < MAX_KEY_BYTES;
  if (isKey && isWithin(range, key)) return beyond(range, key, reverse);
  throw new IndexTableError('invalid-input', 'The cursor does not belong to this query');
}
