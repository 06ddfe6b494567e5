import pMap from 'p-map';
import { beyond, compareKeys, isWithin } from '../../../keys/key-range.js';
import { fromText } from '../../../values/value-text.js';
import type { Item, KeyRange, Scan, Scanned } from '../../store.js';
import { AT_ONCE, MOST_PER_REPLY, type Service } from '../service/service.js';
import type { Place } from '../service/transaction.js';
import { keyIn, type ItemEntity } from './item-entity.js';
import { READ_BYTES, type ItemReader } from './item-reader.js';
import { placesOf, type Layout } from './layout.js';
import { areCutAlike, rowKeysOf } from './row-keys.js';

/** Each of several partitions is first asked for its share of a scan and a little more, and then for ever more. */
const SHARE = { factor: 1.25, extra: 16, growth: 4 };

interface Found {
  readonly key: string;
  readonly entity: ItemEntity;
}

/** One partition's part of a scan. The next item is the last of `ready`. */
interface Cursor {
  readonly replies: AsyncGenerator<Found[], void>;
  ready: Found[];
}

/** Reads ranges of keys, from one partition or merged from all. */
export class RangeReader {
  constructor(
    private readonly service: Service,
    private readonly items: ItemReader,
  ) {}

  async scan(layout: Layout, scan: Scan): Promise<Scanned> {
    const { items } = this;
    if (scan.reverse && !layout.reversed) throw new Error(`Table ${layout.name} is not kept for reverse scans`);
    const { found, more } = await this.first(layout, scan);
    items.weigh(
      layout,
      found.map(({ entity }) => entity),
    );
    const lacksValues = scan.reverse && layout.reversed !== 'often';
    const toItem = async ({ key, entity }: Found): Promise<Item[]> => {
      const text = await items.textOf(layout, lacksValues ? await items.entityOf(layout, key) : entity);
      return text === undefined ? [] : [{ key, value: fromText(text) }];
    };
    const scanned = (await pMap(found, toItem, AT_ONCE)).flat();
    const last = found.at(-1);
    if (scanned.length > 0 || !more || !last) return { items: scanned, more };
    return this.scan(layout, { ...scan, ...beyond(scan, last.key, scan.reverse) }); // All were removed meanwhile.
  }

  /** The service cannot count, so this reads every key. */
  async count(layout: Layout, range: KeyRange): Promise<number> {
    let count = 0;
    const countIn = async (place: Place): Promise<void> => {
      for await (const found of this.inOrder(place, range, undefined, ['Key', 'Size'])) count += found.length;
    };
    await pMap(placesOf(layout, range), countIn, AT_ONCE);
    return count;
  }

  /** Without its value. */
  async lastKey(layout: Layout, range: KeyRange): Promise<string | undefined> {
    return (await this.first(layout, { ...range, limit: 1, reverse: true })).found[0]?.key;
  }

  private async first(layout: Layout, scan: Scan): Promise<{ found: Found[]; more: boolean }> {
    const { limit, reverse } = scan;
    const places = placesOf(layout, scan);
    const wanted = Math.min(limit, this.items.fitting(layout));
    const share = Math.min(Math.ceil((wanted / places.length) * SHARE.factor) + SHARE.extra, wanted);
    const cursors = new Set(
      places.map((place): Cursor => {
        let replies = 0;
        const top = (): number => Math.min(share * SHARE.growth ** replies++, wanted, MOST_PER_REPLY);
        return { replies: this.inOrder(place, scan, top), ready: [] };
      }),
    );
    const fill = async (cursor: Cursor): Promise<void> => {
      cursor.ready = (await cursor.replies.next()).value?.reverse() ?? [];
      if (cursor.ready.length === 0) cursors.delete(cursor);
    };
    const nextKeyOf = ({ ready }: Cursor): string => ready.at(-1)?.key ?? '';
    const earlier = (one: Cursor, other: Cursor): Cursor =>
      compareKeys(nextKeyOf(one), nextKeyOf(other)) < 0 === !reverse ? one : other;

    const found: Found[] = [];
    await Promise.all([...cursors].map(fill));
    for (let bytes = 0; cursors.size > 0;) {
      const cursor = [...cursors].reduce(earlier);
      const next = cursor.ready.pop() as Found;
      bytes += next.entity.Size ?? 0;
      if (found.push(next) === limit || bytes >= READ_BYTES) return { found, more: true };
      if (cursor.ready.length === 0) await fill(cursor);
    }
    return { found, more: false };
  }

  /** A partition's items within a range, in the order of their keys. It never gives an empty list. */
  private async *inOrder(
    place: Place,
    range: KeyRange & Pick<Scan, 'reverse'>,
    top?: () => number,
    select?: readonly string[],
  ): AsyncGenerator<Found[], void> {
    if (compareKeys(range.from, range.to) >= 0) return;
    const query = { ...place, rowKeys: rowKeysOf(range, range.reverse), select };
    let waiting: ItemEntity[] = [];
    for await (const { entities, continuation } of this.service.replies<ItemEntity>(query, top)) {
      for (const entity of entities) if (entity.Lock) void this.items.onLocked(place.table, entity).catch(() => false);
      const read = waiting.concat(entities);
      // Keys that were cut alike can be put in order only once all of them have been read.
      const last = continuation ? read.at(-1) : undefined;
      waiting = read.splice(read.findLastIndex(({ rowKey }) => !last || !areCutAlike(last.rowKey, rowKey)) + 1);
      const found = read.map((entity) => ({ key: keyIn(entity), entity }));
      const wanted = found.filter(({ key, entity }) => entity.Size && isWithin(range, key));
      wanted.sort((one, other) => (range.reverse ? -1 : 1) * compareKeys(one.key, other.key));
      if (wanted.length > 0) yield wanted;
    }
  }
}
