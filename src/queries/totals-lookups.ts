import { defer, type Observable } from 'rxjs';
import { topicOf } from '../consumers/topics.js';
import { DEFAULT_LIMIT } from '../history/first-page.js';
import { beyond, compareKeys } from '../keys/key-range.js';
import { limits } from '../limits.js';
import type { Projection } from '../projections/define-projection.js';
import { encodeParts, nameOfRange } from '../projections/indexes/index-table.js';
import { groupOfTallyKey, Tally, tallyKeyOf, type StoredTally } from '../projections/totals/tally.js';
import type { TotalsDefinition } from '../projections/totals/totals-definition.js';
import { totalsNamed } from '../projections/totals/totals-table.js';
import { unknownName } from '../schemas/check-options.js';
import type { KeyRange } from '../store/store.js';
import type { TableReader } from '../store/table-reader.js';
import type { StoredDerived } from '../tables/generation-tables.js';
import { checkQuery, NO_OPTIONS } from './check-query.js';
import { afterCursor, toCursor } from './cursor.js';
import type { GenerationPicker } from './generation-picker.js';
import { checkTypes, invalid, lookupRange, partsOfKey } from './lookup-range.js';
import type { Bounds, Page, Paging, WaitOptions } from './query-types.js';
import type { TopOptions, Total } from './totals-types.js';
import { needOf, type Need } from './waiting-list.js';
import type { Watcher } from './watcher.js';

const DEFAULT_TOP = 10;
const TALLIES_AT_ONCE = 5_000;

type ListOptions = WaitOptions & Bounds & Paging;

/** A group with the tallies of all partitions added up. */
interface Group {
  readonly stored: string;
  readonly tally: Tally;
}

/** The queries on one table of totals, without their inferred types. */
export class TotalsLookups {
  private readonly need: Required<Pick<Need, 'table'>>;

  constructor(
    private readonly projection: Projection,
    private readonly definition: TotalsDefinition,
    private readonly picker: GenerationPicker,
    private readonly watcher: Watcher,
  ) {
    this.need = needOf(projection, definition.layout);
  }

  async get(key: unknown = [], options: WaitOptions = NO_OPTIONS): Promise<Total | undefined> {
    const { layout } = this.definition;
    checkQuery('waiting', options);
    if (partsOfKey(layout, key).length < layout.key.length) {
      throw invalid(layout, `"get" needs all ${layout.key.length} parts of the key; use "list"`);
    }
    const { from: stored } = this.rangeOf(key, NO_OPTIONS);
    return this.read(options, async (reader, partitions) => {
      const keys = Array.from({ length: partitions }, (_, partition) => tallyKeyOf(stored, partition));
      const parts = (await reader.getMany(keys)).filter((part) => part !== undefined);
      const tally = parts[0] && new Tally(parts[0].key, layout.sum.length);
      for (const part of parts) tally?.addStored(part);
      return tally && this.toTotal(tally);
    });
  }

  async list(key: unknown = [], options: ListOptions = NO_OPTIONS): Promise<Page<Total>> {
    checkQuery('paged', options);
    const [limit, reverse] = [options.limit ?? DEFAULT_LIMIT, options.order === 'desc'];
    const range = afterCursor(this.rangeOf(key, options), options.cursor, reverse);
    return this.read(options, async (reader) => {
      const items: Total[] = [];
      let last = '';
      for await (const group of this.groupsIn(reader, range, reverse, limit + 1)) {
        if (items.length === limit)
          return { items, cursor: toCursor(tallyKeyOf(last, reverse ? 0 : limits.partitions - 1)) };
        items.push(this.toTotal(group.tally));
        last = group.stored;
      }
      return { items, cursor: null };
    });
  }

  async top(key: unknown, options: TopOptions): Promise<{ items: Total[] }> {
    const { layout } = this.definition;
    checkQuery('top', options);
    const { by, limit = DEFAULT_TOP } = options;
    const at = layout.sum.indexOf(by);
    if (at < 0 && by !== 'count') {
      throw unknownName(`Totals "${layout.name}"`, 'sum', by, ['count', ...layout.sum], 'invalid-input');
    }
    const largestFirst = ({ tally: one, stored }: Group, other: Group): number =>
      (other.tally.sums[at]?.compare(one.sums[at] ?? other.tally.sums[at]) ?? other.tally.count - one.count) ||
      compareKeys(stored, other.stored);
    const range = this.rangeOf(key, options);
    return this.read(options, async (reader) => {
      let best: Group[] = [];
      for await (const group of this.groupsIn(reader, range, false, TALLIES_AT_ONCE)) {
        if (best.push(group) > 2 * limit) best = best.sort(largestFirst).slice(0, limit);
      }
      return {
        items: best
          .sort(largestFirst)
          .slice(0, limit)
          .map((group) => this.toTotal(group.tally)),
      };
    });
  }

  watch(key: unknown = [], options: ListOptions = NO_OPTIONS): Observable<Page<Total>> {
    return defer(() => {
      checkQuery('paged', options);
      const { layout } = this.definition;
      const topic = topicOf(nameOfRange(totalsNamed(layout.name), encodeParts({}, partsOfKey(layout, key))));
      return this.watcher.watch(this.projection, [topic], options, (waitFor) =>
        this.list(key, { ...options, waitFor }),
      );
    });
  }

  private rangeOf(key: unknown, bounds: Bounds): KeyRange {
    const parts = partsOfKey(this.definition.layout, key);
    checkTypes(this.definition, parts, bounds);
    return lookupRange(this.definition.layout, parts, bounds);
  }

  /** `expected` is how many groups the caller is likely to take. */
  private async *groupsIn(
    reader: TableReader<StoredTally>,
    range: KeyRange,
    reverse: boolean,
    expected: number,
  ): AsyncGenerator<Group> {
    const atOnce = Math.min(expected * this.projection.partitions + 1, TALLIES_AT_ONCE);
    let group: Group | undefined;
    for (let more = true; more;) {
      const scanned = await reader.scan(range, atOnce, reverse);
      for (const { key, value } of scanned.items) {
        const stored = groupOfTallyKey(key);
        if (group?.stored !== stored) {
          if (group) yield group;
          group = { stored, tally: new Tally(value.key, this.definition.layout.sum.length) };
        }
        group.tally.addStored(value);
      }
      const last = scanned.items.at(-1);
      if (last) range = beyond(range, last.key, reverse);
      more = scanned.more;
    }
    if (group) yield group;
  }

  private toTotal({ key, count, sums }: Tally): Total {
    const sum = this.definition.layout.sum.map((path, at) => [path, sums[at]?.toNumber() ?? 0] as const);
    return { key, count, sum: Object.fromEntries(sum) };
  }

  private read<Result>(
    options: WaitOptions,
    work: (reader: TableReader<StoredTally>, partitions: number) => Promise<Result>,
  ): Promise<Result> {
    return this.picker.read(this.need, options, (tables) =>
      work(
        (tables.find(this.need.table.digest) as StoredDerived).reader as TableReader<StoredTally>,
        tables.partitions,
      ),
    );
  }
}
