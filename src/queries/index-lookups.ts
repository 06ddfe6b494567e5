import { defer, type Observable } from 'rxjs';
import { topicOf } from '../consumers/topics.js';
import { IndexTableError } from '../errors.js';
import type { Projection } from '../projections/define-projection.js';
import type { Entry } from '../projections/entries.js';
import type { IndexDefinition } from '../projections/index-definition.js';
import { nameOfEntries } from '../projections/index-table.js';
import type { GenerationTables, StoredIndex } from '../tables/generation-tables.js';
import type { Fields } from '../values/plain-data.js';
import { checkQuery, NO_OPTIONS } from './check-query.js';
import { afterCursor } from './cursor.js';
import type { GenerationPicker } from './generation-picker.js';
import { checkTypes, encodeParts, invalid, lookupRange, partsOfKey } from './lookup-range.js';
import type { Explained, Found, KeyCount, Page, QueryOptions, WaitOptions } from './query-types.js';
import { readKeys } from './read-keys.js';
import { readPage, toIds, toRows, type PageRequest } from './read-page.js';
import type { Watcher } from './watcher.js';

const DEFAULT_LIMIT = 100;
export const ITERATION_PAGE = 1_000;

/** The queries on one index, without their inferred types. */
export class IndexLookups {
  constructor(
    private readonly projection: Projection,
    private readonly definition: IndexDefinition,
    private readonly picker: GenerationPicker,
    private readonly watcher: Watcher,
  ) {}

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
    return this.read(options, (index, tables) => readPage(index, request, toRows(tables, index)));
  }

  async ids(key: unknown, options: QueryOptions = NO_OPTIONS): Promise<Page<string>> {
    const request = this.request(key, options);
    return this.read(options, (index) => readPage(index, request, toIds, Infinity));
  }

  async count(key: unknown, options: QueryOptions = NO_OPTIONS): Promise<number> {
    checkQuery('bounded', options);
    const { range } = this.request(key, options);
    return this.read(options, (index) => index.entries.count(range));
  }

  async keys(key: unknown = [], options: QueryOptions = NO_OPTIONS): Promise<Page<KeyCount<Entry['key']>>> {
    const { layout } = this.definition;
    const request = this.request(key, options, { ...layout, sort: [] });
    return this.read(options, (index) => readKeys(index, request));
  }

  async *iterate(key: unknown, options: QueryOptions = NO_OPTIONS): AsyncGenerator<Found<Fields>> {
    checkQuery('ordered', options);
    let page = await this.list(key, { ...options, limit: DEFAULT_LIMIT });
    yield* page.items;
    while (page.cursor !== null) {
      page = await this.list(key, { ...options, waitFor: undefined, limit: ITERATION_PAGE, cursor: page.cursor });
      yield* page.items;
    }
  }

  watch(key: unknown, options: QueryOptions = NO_OPTIONS): Observable<Page<Found<Fields>>> {
    return defer(() => {
      checkQuery('paged', options);
      const { layout } = this.definition;
      const topic = topicOf(nameOfEntries(layout, encodeParts(layout, partsOfKey(layout, key))));
      return this.watcher.watch(this.projection, topic, options, (waitFor) => this.list(key, { ...options, waitFor }));
    });
  }

  async explain(key: unknown, options: QueryOptions = NO_OPTIONS): Promise<Explained<Fields>> {
    const request = this.request(key, options);
    const hops = this.definition.layout.copy === 'keys' ? 2 : 1;
    return this.read(options, async (index, tables) => {
      let entriesRead = 0;
      const page = await readPage(index, request, (entries) => {
        entriesRead += entries.length;
        return toRows(tables, index)(entries);
      });
      return { ...page, hops, entriesRead, rowsRead: hops === 2 ? entriesRead : 0 };
    });
  }

  private request(key: unknown, options: QueryOptions, layout = this.definition.layout): PageRequest {
    checkQuery('paged', options);
    const reverse = options.order === 'desc';
    const parts = partsOfKey(layout, key);
    checkTypes(this.definition, parts, options);
    const range = lookupRange(layout, parts, options);
    return { range: afterCursor(range, options.cursor, reverse), limit: options.limit ?? DEFAULT_LIMIT, reverse };
  }

  private read<Result>(
    options: WaitOptions,
    work: (index: StoredIndex, tables: GenerationTables) => Promise<Result>,
  ): Promise<Result> {
    const { layout } = this.definition;
    return this.picker.read({ index: layout }, options, (tables) =>
      work(tables.index(layout.name) as StoredIndex, tables),
    );
  }

  private conflict(): IndexTableError {
    const details = { projection: this.projection.name, index: this.definition.layout.name };
    return new IndexTableError('duplicate-key', `More than one row has this key in index "${details.index}"`, {
      details,
    });
  }
}
