import { bucketOf } from '../../../keys/bucket.js';
import { compareKeys } from '../../../keys/key-range.js';
import type { KeyRange, Table } from '../../store.js';
import { nameOfPlace, type Place, type Unit } from '../service/transaction.js';

/** A partition takes 2,000 entities a second and an account 20,000, so more would gain nothing. */
const PARTITIONS = 16;

/** How a table's items lie in the service. It is recorded when the table is made, and never changes. */
export interface Layout extends Pick<Table, 'name' | 'spread' | 'reversed'> {
  readonly partitions: number;
}

export function layoutFor({ name, spread, reversed }: Table): Layout {
  return { name, spread, reversed, partitions: spread === 'none' ? 1 : PARTITIONS };
}

/** A table that is spread by range keeps together the keys that have the same first part. */
export function placeOf(layout: Layout, key: string): Place {
  return numbered(layout.name, bucketOf(layout.spread === 'range' ? firstPartOf(key) : key, layout.partitions));
}

/** The partitions that can hold keys of a range. */
export function placesOf(layout: Layout, { from, to }: KeyRange): Place[] {
  const first = firstPartOf(from);
  const hasOneFirstPart = layout.spread === 'range' && first !== from && compareKeys(to, `${first}!`) <= 0;
  if (hasOneFirstPart) return [placeOf(layout, from)];
  return Array.from({ length: layout.partitions }, (_, number) => numbered(layout.name, number));
}

/** The partition that also holds a table's plans, and the pieces of its largest values. */
export function homeOf(table: string): Place {
  return numbered(table, 0);
}

export function isHomeOf(table: string, place: Place): boolean {
  return nameOfPlace(place) === nameOfPlace(homeOf(table));
}

export function removalsAtHome(table: string, rowKeys: readonly string[]): Unit[] {
  return rowKeys.map((rowKey) => ({ ...homeOf(table), operations: [{ kind: 'delete', rowKey }] }));
}

export function firstPartOf(key: string): string {
  return key.split(' ', 1)[0] ?? '';
}

function numbered(table: string, number: number): Place {
  return { table, partitionKey: String(number).padStart(2, '0') };
}
