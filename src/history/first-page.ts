import { hasCode } from '../errors.js';
import { limits } from '../limits.js';
import { aWholeNumber } from '../schemas/check-options.js';

/** The size of a page, unless the caller names another. */
export const DEFAULT_LIMIT = 100;
export const aLimit = aWholeNumber(1, limits.pageSize).optional();

/**
 * The first items, as many as the limit and `limits.pageBytes` allow, and whether anything follows them.
 * An event that fails ends the page, so that only the page which starts with it fails.
 */
export async function firstPage<Item>(
  all: AsyncIterable<Item>,
  limit = DEFAULT_LIMIT,
  jsonFormOf = (item: Item): unknown => item,
): Promise<{ items: Item[]; more: boolean }> {
  const items: Item[] = [];
  let bytes = 0;
  try {
    for await (const item of all) {
      if (items.length === limit || bytes > limits.pageBytes) return { items, more: true };
      items.push(item);
      bytes += Buffer.byteLength(JSON.stringify(jsonFormOf(item)));
    }
    return { items, more: false };
  } catch (error) {
    if (items.length > 0 && hasCode(error, 'invalid-event', 'handler-failed', 'parked')) return { items, more: true };
    throw error;
  }
}
