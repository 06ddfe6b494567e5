import { IndexTableError } from '../errors.js';
import { toId } from '../events/names.js';
import type { HistoryOptions, HistoryPageOptions, HistoryStep, RowHistory } from '../history/row-history.js';
import { encodeText } from '../keys/key-codec.js';
import { beyond, EVERY_KEY } from '../keys/key-range.js';
import type { Projection } from '../projections/define-projection.js';
import { idOf, rowOf } from '../projections/row-state.js';
import type { KeyType } from '../schemas/json-schema.js';
import type { KeyRange } from '../store/store.js';
import { labelledFields, samplesIn, typesSampled } from '../tables/samples.js';
import type { Fields } from '../values/plain-data.js';
import { checkQuery, NO_OPTIONS } from './check-query.js';
import type { GenerationPicker } from './generation-picker.js';
import { IndexLookups, ITERATION_PAGE } from './index-lookups.js';
import type { Found, Page, WaitOptions } from './query-types.js';
import { TotalsLookups } from './totals-lookups.js';
import type { Watcher } from './watcher.js';

/** The queries on one projection, without their inferred types. */
export class TableLookups {
  readonly index: Readonly<Record<string, IndexLookups>>;
  readonly totals: Readonly<Record<string, TotalsLookups>>;

  constructor(
    private readonly projection: Projection,
    private readonly picker: GenerationPicker,
    watcher: Watcher,
    private readonly rowHistory: RowHistory,
  ) {
    const lookups = [...projection.indexes].map(
      ([name, index]) => [name, new IndexLookups(projection, index, this.picker, watcher)] as const,
    );
    const totals = [...projection.totals].map(
      ([name, definition]) => [name, new TotalsLookups(projection, definition, this.picker, watcher)] as const,
    );
    [this.index, this.totals] = [Object.fromEntries(lookups), Object.fromEntries(totals)];
  }

  async get(given: unknown, options: WaitOptions = NO_OPTIONS): Promise<Found<Fields> | undefined> {
    checkQuery('waiting', options);
    const id = toId(given);
    const stored = await this.picker.read({ id }, options, ({ rows }) => rows.get(encodeText(id)));
    if (stored?.parked) {
      const message = `Row ${JSON.stringify(id)} of projection "${this.projection.name}" is behind, as an event for it is parked`;
      throw new IndexTableError('parked', message, { details: { projection: this.projection.name, id } });
    }
    const row = rowOf(stored);
    return row ? { id, row } : undefined;
  }

  async *scan(options: WaitOptions = NO_OPTIONS): AsyncGenerator<Found<Fields>> {
    checkQuery('waiting', options);
    for (let range: KeyRange = EVERY_KEY; ; options = { ...options, waitFor: undefined }) {
      const { items, more } = await this.picker.read({}, options, ({ rows }) => rows.scan(range, ITERATION_PAGE));
      for (const item of items) {
        const row = rowOf(item.value);
        if (row) yield { id: idOf(item), row };
      }
      const last = items.at(-1);
      if (!more || !last) return;
      range = beyond(range, last.key);
    }
  }

  history(id: unknown, options?: HistoryOptions): AsyncIterable<HistoryStep> {
    return this.rowHistory.all(this.projection, id, options);
  }

  historyPage(id: unknown, options?: HistoryPageOptions): Promise<Page<HistoryStep>> {
    return this.rowHistory.page(this.projection, id, options);
  }

  /** The types among a computed field's stored samples, by which text for it can be read. */
  async sampledTypes(name: string, options: WaitOptions): Promise<KeyType[]> {
    checkQuery('waiting', options);
    const { derived, computed } = this.projection;
    const table = derived.find(({ kind, layout }) => kind === 'failures' && layout.name === name);
    return this.picker.read({ table }, options, async (tables) => {
      const [label = ''] = labelledFields(tables, computed).find(([, field]) => field.name === name) ?? [];
      return typesSampled(await samplesIn(tables), label);
    });
  }
}
