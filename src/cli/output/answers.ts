import type { TotalsLayout } from '../../projections/totals/totals-definition.js';
import type { Found, KeyCount } from '../../queries/query-types.js';
import type { Total } from '../../queries/totals-types.js';
import { fieldOf, listOf, type Fields } from '../../values/plain-data.js';
import { printable } from './printable.js';
import { brief, table } from './table.js';

const NOTHING = 'Nothing found.';
/** A row may have any number of fields, and each row others. */
const MOST_COLUMNS = 30;

export function rowTable(items: readonly Found<unknown>[]): string {
  if (items.length === 0) return NOTHING;
  const fields = [...new Set(items.flatMap(({ row }) => Object.keys(row as Fields)))];
  const shown = fields.slice(0, MOST_COLUMNS);
  const rows = items.map(({ id, row }) => [id, ...shown.map((field) => fieldOf(row as Fields, field))].map(brief));
  const rest = fields.length > shown.length ? '\nThere are more fields: --json shows them all.' : '';
  return table(['id', ...shown], rows) + rest;
}

/** One row, a field to a line and nothing cut short. */
export function wholeRow({ id, row }: Found<unknown>): string {
  return table(['id', id], Object.entries(row as Fields));
}

export function keyTable(items: readonly KeyCount<unknown>[]): string {
  const rows = items.map(({ key, count }) => [brief(key), count]);
  return items.length === 0 ? NOTHING : table(['key', 'entries'], rows);
}

export function totalsTable(layout: TotalsLayout, items: readonly Total[]): string {
  const rows = items.map(({ key, count, sum }) => [
    ...listOf(key).map(brief),
    count,
    ...layout.sum.map((path) => sum[path]),
  ]);
  return items.length === 0 ? NOTHING : table([...layout.key, 'count', ...layout.sum], rows);
}

/** Bare, so that they can be piped on. */
export function idLines(ids: readonly string[]): string {
  return ids.map(printable).join('\n');
}
