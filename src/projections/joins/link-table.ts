import { bucketOf } from '../../keys/bucket.js';
import { encodePart } from '../../keys/key-codec.js';
import { startingWith } from '../../keys/key-range.js';
import type { Item, KeyRange } from '../../store/store.js';
import { isSameData, type Fields } from '../../values/plain-data.js';
import type { Weight } from '../derived-table.js';
import { EntryTable } from '../entry-table.js';
import { RowPath } from '../paths/row-path.js';
import { idsAt } from './join.js';

export type LinkLayout = { readonly name: string; readonly by: string };

export type Link = { readonly id: string };

/** The links from a partition's rows to one row of the other projection. */
export function linksTo(partition: number, sourceId: string): KeyRange {
  return startingWith(startOf(partition, sourceId));
}

/** A join's hidden index, which finds the rows to change when a row of the other projection does. */
export class LinkTable extends EntryTable {
  readonly name: string;
  private readonly by: RowPath;

  constructor(
    { name, by }: LinkLayout,
    private readonly partitions: number,
  ) {
    super();
    [this.name, this.by] = [name, new RowPath(by)];
  }

  weigh(weight: Weight, row: Fields): void {
    weight.items += idsAt(this.by, row, true).length;
  }

  itemsOf(id: string, row: Fields | null): Item<Link>[] {
    const partition = bucketOf(id, this.partitions);
    const sourceIds = row ? idsAt(this.by, row) : [];
    return sourceIds.map((sourceId) => ({ key: startOf(partition, sourceId) + encodePart(id), value: { id } }));
  }

  areSame(before: Fields, after: Fields): boolean {
    return isSameData(this.by.startIn(before), this.by.startIn(after));
  }
}

function startOf(partition: number, sourceId: string): string {
  return `${partition} ${encodePart(sourceId)}`;
}
