import { defer, type Observable } from 'rxjs';
import { topicOf } from '../consumers/topics.js';
import { aborted, IndexTableError } from '../errors.js';
import { DEFAULT_LIMIT } from '../history/first-page.js';
import { limits } from '../limits.js';
import type { Projection } from '../projections/define-projection.js';
import { functionsOf } from '../projections/derived-layout.js';
import type { IndexDefinition } from '../projections/indexes/index-definition.js';
import { encodeParts, nameOfRange, rowsBehind, type Entry } from '../projections/indexes/index-table.js';
import { parseWhere } from '../projections/paths/parse-where.js';
import type { GenerationTables, StoredIndex } from '../tables/generation-tables.js';
import type { Fields } from '../values/plain-data.js';
import { checkQuery, NO_OPTIONS } from './check-query.js';
import { afterCursor } from './cursor.js';
import { toIds, toRows, type Narrowing } from './entry-resolvers.js';
import type { GenerationPicker } from './generation-picker.js';
import { checkTypes, invalid, lookupRange, partsOfKey } from './lookup-range.js';
import type { Explained, Found, KeyCount, Page, QueryOptions, WaitOptions } from './query-types.js';
import { readKeys } from './read-keys.js';
import { readPage, type PageRequest } from './read-page.js';
import { needOf, type Need } from './waiting-list.js';
import type { Watcher } from './watcher.js';

export const ITERATION_PAGE = 1_000;

interface Request extends PageRequest {
  readonly narrowing?: Narrowing;
}

/** The queries on one index, without their inferred types. */
export class IndexLookups {
  private readonly need: Required<Pick<Need, 'table'>>;

  constructor(
    private readonly projection: Projection,
    private readonly definition: IndexDefinition,
    private readonly picker: GenerationPicker,
    private readonly watcher: Watcher,
  ) {
    this.need = needOf(projection, definition.layout);
  }

  async get(key: unknown, options: WaitOptions = NO_OPTIONS): Promise<Found<Fields> | undefined> {
    const { layout, unique } = this.definition;
    checkQuery('waiting', options);
    const parts = partsOfKey(layout, key);
    if (!unique) throw invalid(layout, '"get" needs "unique: true"; use "list"');
    if (parts.length < layout.key.length)
      throw invalid(layout, `"get" needs all ${layout.key.length} parts of the key`);
    checkTypes(this.definition, parts, NO_OPTIONS);
    const range = lookupRange(layout, parts, NO_OPTIONS);
    return this.read(options, async (index, tables) => {
      // Sorting by an array field gives one row several entries under its key.
      let found: Found<Fields> | undefined;
      for (let request = { range, limit: 1, reverse: false }; ;) {
        const { items, cursor } = await readPage(index, request, toRows(tables, index));
        found ??= items[0];
        for (const { id } of items) if (id !== found?.id) throw this.conflict();
        if (cursor === null) return found;
        request = { ...request, range: afterCursor(range, cursor, false), limit: DEFAULT_LIMIT };
      }
    });
  }

  async list(key: unknown, options: QueryOptions = NO_OPTIONS): Promise<Page<Found<Fields>>> {
    const request = this.request(key, options);
    return this.read(options, (index, tables) => readPage(index, request, toRows(tables, index, request.narrowing)));
  }

  async ids(key: unknown, options: QueryOptions = NO_OPTIONS): Promise<Page<string>> {
    const request = this.request(key, options);
    const { narrowing } = request;
    return this.read(options, (index, tables) =>
      readPage(index, request, toIds(tables, index, narrowing), narrowing ? undefined : Infinity),
    );
  }

  async count(key: unknown, options: QueryOptions = NO_OPTIONS): Promise<number> {
    checkQuery('count', options);
    const { range, narrowing } = this.request(key, options);
    return this.read(options, async (index, tables) => {
      if (!narrowing) return index.reader.count(range);
      const resolver = toIds(tables, index, narrowing);
      for (let [count, left] = [0, range]; ;) {
        if (options.signal?.aborted) throw aborted(options.signal);
        const { items, cursor } = await readPage(
          index,
          { range: left, limit: limits.pageSize, reverse: false },
          resolver,
        );
        if (cursor === null) return count + items.length;
        [count, left] = [count + items.length, afterCursor(range, cursor, false)];
      }
    });
  }

  async keys(key: unknown = [], options: QueryOptions = NO_OPTIONS): Promise<Page<KeyCount<Entry['key']>>> {
    const { layout } = this.definition;
    checkQuery('paged', options);
    const request = this.request(key, options, { ...layout, sort: [] });
    return this.read(options, (index) => readKeys(index, request));
  }

  async *iterate(key: unknown, options: QueryOptions = NO_OPTIONS): AsyncGenerator<Found<Fields>> {
    checkQuery('iterate', options);
    let page = await this.list(key, { ...options, limit: DEFAULT_LIMIT });
    yield* page.items;
    while (page.cursor !== null) {
      page = await this.list(key, { ...options, waitFor: undefined, limit: ITERATION_PAGE, cursor: page.cursor });
      yield* page.items;
    }
  }

  watch(key: unknown, options: QueryOptions = NO_OPTIONS): Observable<Page<Found<Fields>>> {
    return defer(() => {
      checkQuery('filtered', options);
      const { layout } = this.definition;
      const start = encodeParts(layout, partsOfKey(layout, key));
      const topics = [layout.name, ...(options.where ? [rowsBehind(layout.name)] : [])].map((table) =>
        topicOf(nameOfRange(table, start)),
      );
      return this.watcher.watch(this.projection, topics, options, (waitFor) => this.list(key, { ...options, waitFor }));
    });
  }

  async explain(key: unknown, options: QueryOptions = NO_OPTIONS): Promise<Explained<Fields>> {
    const request = this.request(key, options);
    return this.read(options, async (index, tables) => {
      let entriesRead = 0;
      const rows = toRows(tables, index, request.narrowing);
      const resolve: typeof rows.resolve = (entries) => {
        entriesRead += entries.length;
        return rows.resolve(entries);
      };
      const [page, { hops }] = [await readPage(index, request, { ...rows, resolve }), rows];
      return { ...page, hops, entriesRead, rowsRead: hops === 2 ? entriesRead : 0 };
    });
  }

  private request(key: unknown, options: QueryOptions, layout = this.definition.layout): Request {
    checkQuery('filtered', options);
    const reverse = options.order === 'desc';
    const parts = partsOfKey(layout, key);
    checkTypes(this.definition, parts, options);
    const range = lookupRange(layout, parts, options);
    return {
      range: afterCursor(range, options.cursor, reverse),
      limit: options.limit ?? DEFAULT_LIMIT,
      reverse,
      narrowing: this.narrowingOf(options, { range, reverse }),
    };
  }

  private narrowingOf({ where: given, distinct }: QueryOptions, whole: Narrowing['distinct']): Narrowing | undefined {
    const [{ shape, computed }, { layout, types }] = [this.projection, this.definition];
    const where = given ? parseWhere(`Index "${layout.name}"`, given, shape, types, 'invalid-input') : [];
    if (where.length === 0 && !distinct) return undefined;
    return { where, computed: functionsOf(computed), distinct: distinct ? whole : undefined };
  }

  private read<Result>(
    options: WaitOptions,
    work: (index: StoredIndex, tables: GenerationTables) => Promise<Result>,
  ): Promise<Result> {
    return this.picker.read(this.need, options, (tables) =>
      work(tables.find(this.need.table.digest) as StoredIndex, tables),
    );
  }

  private conflict(): IndexTableError {
    const details = { projection: this.projection.name, index: this.definition.layout.name };
    return new IndexTableError('duplicate-key', `More than one row has this key in index "${details.index}"`, {
      details,
    });
  }
}
