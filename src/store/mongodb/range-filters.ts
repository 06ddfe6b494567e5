import { BSONRegExp, type Document } from 'mongodb';
import type { KeyRange } from '../store.js';

export function rangeFilter({ from, to }: KeyRange): Document {
  return { _id: { $gte: from, $lt: to } };
}

/** Anchored literal patterns become the bounds of one index scan. `$or` merges a scan per range, which costs more. */
export function unionFilter(ranges: readonly KeyRange[]): Document {
  if (!ranges.every(isPlainPrefix)) return { $or: ranges.map(rangeFilter) };
  return { _id: { $in: ranges.map(({ from }) => new BSONRegExp(`^${from.replace(/[\\^$.?*+()[\]{}]/g, '\\$&')}`)) } };
}

/** MongoDB may give up on the bounds of a pattern with a `|`, even an escaped one. */
function isPlainPrefix({ from, to }: KeyRange): boolean {
  const last = from.charCodeAt(from.length - 1);
  return last < 0x7f && to === from.slice(0, -1) + String.fromCharCode(last + 1) && !from.includes('|');
}
