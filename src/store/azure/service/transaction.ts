import { groupBy } from '../../../values/group-by.js';
import { chunks } from '../../chunks.js';

/** One partition of one table, which is all that a transaction can cover. */
export interface Place {
  /** The port's name for the table. */
  readonly table: string;
  readonly partitionKey: string;
}

export type Properties = Readonly<
  Record<string, string | number | boolean | { readonly type: 'Binary'; readonly value: string }>
>;

/** `replace` and `merge` happen only while the entity has the ETag. */
export interface EntityOperation {
  readonly kind: 'insert' | 'upsert' | 'replace' | 'merge' | 'delete';
  readonly rowKey: string;
  readonly properties?: Properties;
  readonly etag?: string;
}

/** Operations that go into one transaction. */
export interface Unit extends Place {
  readonly operations: readonly EntityOperation[];
}

/** The service takes 100 operations and 4 MiB. This leaves room for one more, which guards the others. */
const MOST = { operations: 99, bytes: 3_800_000 };
/** An operation's headers, and the most that a character of its row key takes in its URL. */
const OVERHEAD = { bytes: 900, bytesPerCharacter: 9 };

/** Happens only if the entity is as it was read: there with this ETag or, without one, absent. */
export function writeOver(
  etag: string | undefined,
  rowKey: string,
  properties: Properties,
  kind: 'replace' | 'merge' = 'replace',
): EntityOperation {
  return etag === undefined ? { kind: 'insert', rowKey, properties } : { kind, rowKey, properties, etag };
}

export function nameOfPlace({ table, partitionKey }: Place): string {
  return `${table} ${partitionKey}`;
}

/** The groups are in the order of their first members. */
export function groupsOf<Each>(all: Iterable<Each>, nameOf: (each: Each) => string): Each[][] {
  return [...groupBy(all, nameOf).values()];
}

/** Joins the units of each place into as few as the service takes. */
export function toTransactions(units: Iterable<Unit>): Unit[] {
  return groupsOf(units, nameOfPlace).flatMap((group) => {
    const { table, partitionKey } = group[0] as Unit;
    const full = chunks(group, { items: Infinity, weight: 1 }, ({ operations }) => [operations, shareOf(operations)]);
    return [...full].map(({ outputs }) => ({ table, partitionKey, operations: outputs.flat() }));
  });
}

/** How much of a transaction they take, by their number or their size. */
function shareOf(operations: readonly EntityOperation[]): number {
  let share = 0;
  for (const { rowKey, properties = {} } of operations) {
    const keyBytes = 2 * OVERHEAD.bytesPerCharacter * rowKey.length;
    const bytes = OVERHEAD.bytes + keyBytes + Buffer.byteLength(JSON.stringify(properties));
    // The half keeps rounding from costing a place.
    share += Math.max(1 / (MOST.operations + 0.5), bytes / MOST.bytes);
  }
  return share;
}
