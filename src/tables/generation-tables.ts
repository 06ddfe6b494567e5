import { Parking } from '../consumers/parking.js';
import type { ComputedField } from '../projections/computed.js';
import { DERIVED_KINDS, tableOf } from '../projections/derived-layout.js';
import type { DerivedTable } from '../projections/derived-table.js';
import type { Entry, IndexTable } from '../projections/indexes/index-table.js';
import type { StoredRow } from '../projections/row-state.js';
import { TABLE_PREFIX, type Store, type Table } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import type { Fields } from '../values/plain-data.js';
import { derivedOf, nameOf, type DerivedRecord, type Generation } from './generation.js';
import type { JournalItem } from './journal.js';

export interface StoredDerived<Derived extends DerivedTable = DerivedTable, Value extends Fields = Fields> {
  readonly record: DerivedRecord;
  readonly derived: Derived;
  readonly reader: TableReader<Value>;
}

export type StoredIndex = StoredDerived<IndexTable, Entry>;

const COMES_AND_GOES = new RegExp(`^(${[...DERIVED_KINDS, 'journal'].join('|')})\\.`);

/** The tables of a generation. An annex has its own derived tables and a journal, and shares the others. */
export class GenerationTables {
  /** The fact table. */
  readonly rows: TableReader<StoredRow>;
  readonly derived: readonly StoredDerived[];
  /** By join: the other projection's rows, as each partition has folded them. */
  readonly sources: ReadonlyMap<string, TableReader<StoredRow>>;
  /** Holds the parked events, the samples and the joins' pending work. */
  readonly side: TableReader<Fields>;
  readonly parking: Parking;
  readonly journal: TableReader<JournalItem>;
  readonly partitions: number;
  /** Those that it does not share. */
  readonly all: readonly Table[];
  /** Set once this process has met a row that did not fit the derived tables. */
  hasMetMisfit = false;
  private readonly prefix: string;

  constructor(store: Store, generation: Generation, computed: readonly ComputedField[]) {
    const { projection, number, base, partitions } = generation;
    this.partitions = partitions;
    this.prefix = `${TABLE_PREFIX}${nameOf({ projection, number: base ?? number })}.`;
    const reader = <Value extends Fields>(suffix: string, traits: Omit<Table, 'name'>): TableReader<Value> =>
      new TableReader(store, { name: this.prefix + suffix, ...traits });
    [this.rows, this.side] = [reader('rows', { spread: 'hash' }), reader('notes', { spread: 'none' })];
    this.parking = new Parking(reader('notes', { spread: 'none' }));
    // Whoever has read a changed row must find that change in the journal.
    this.journal = reader(`journal.${number}`, { spread: 'none', leads: true });
    this.derived = derivedOf(generation).map((record) => {
      const derived = tableOf(record, computed, partitions);
      const suffix = [record.kind, derived.name, ...(record.annex ? [record.annex] : [])].join('.');
      return { record, derived, reader: reader(suffix, derived.traits) };
    });
    const joins = this.derived.filter(({ record }) => record.kind === 'links').map(({ derived }) => derived.name);
    this.sources = new Map(joins.map((join) => [join, reader(`joined.${join}`, { spread: 'hash' })]));
    const own = base === undefined ? [this.rows, this.side, ...this.sources.values()] : [this.journal];
    this.all = [...own, ...this.derived.map(({ reader }) => reader)].map(({ table }) => table);
  }

  find(digest: string): StoredDerived | undefined {
    return this.derived.find(({ record }) => record.digest === digest);
  }

  /** What a build has no room for in memory, of its own rows or a join's. It exists only until the build ends. */
  spill(join?: string): Table {
    return { name: `${this.prefix}spill${join === undefined ? '' : `.${join}`}`, spread: 'none' };
  }
}

/** Sets a partition's rows apart in a join's table of the other projection's rows. */
export function sourceKeyStart(partition: number): string {
  return `${partition} `;
}

/** The generation that a table belongs to, if it is a generation's. With `mayGoAlone`, that need not keep it for life. */
export function ownerOfTable(
  name: string,
): (Pick<Generation, 'projection' | 'number'> & { readonly mayGoAlone: boolean }) | undefined {
  const [, projection, number, suffix = ''] = /^([^.]+)\.g(\d+)\.(.*)/.exec(name.slice(TABLE_PREFIX.length)) ?? [];
  if (projection === undefined) return undefined;
  return { projection, number: Number(number), mayGoAlone: COMES_AND_GOES.test(suffix) };
}
