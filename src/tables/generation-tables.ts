import { Parking } from '../consumers/parking.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { DerivedTable } from '../projections/derived-table.js';
import type { Entry } from '../projections/entries.js';
import type { IndexLayout } from '../projections/index-definition.js';
import { IndexTable } from '../projections/index-table.js';
import type { StoredRow } from '../projections/row-state.js';
import { TABLE_PREFIX, type Store, type Table } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import type { Fields } from '../values/plain-data.js';
import { nameOf, type Generation } from './generation.js';

export interface StoredIndex {
  readonly layout: IndexLayout;
  readonly entries: TableReader<Entry>;
}

export interface StoredDerived {
  readonly derived: DerivedTable;
  readonly reader: TableReader<Fields>;
}

/** What a handler once made of an event. Other code that makes something else of it needs another `version`. */
export type Sample = Readonly<Record<'id' | 'type' | 'event', string> & Record<'before' | 'after', Fields | null>>;

export class GenerationTables {
  /** The fact table. */
  readonly rows: TableReader<StoredRow>;
  readonly derived: readonly StoredDerived[];
  /** Holds both the parked events and the samples. */
  readonly side: Table;
  readonly parking: Parking;
  /** What a build had no room for in memory. It exists only until the build ends. */
  readonly spill: Table;
  private readonly indexes = new Map<string, StoredIndex>();
  private readonly sampleReader: TableReader<Sample>;

  constructor(store: Store, generation: Generation) {
    const table = (suffix: string, spread: Table['spread']): Table => ({
      name: `${TABLE_PREFIX}${nameOf(generation)}.${suffix}`,
      spread,
    });
    this.rows = new TableReader(store, table('rows', 'hash'));
    [this.side, this.spill] = [table('notes', 'none'), table('spill', 'none')];
    this.parking = new Parking(new TableReader(store, this.side));
    this.sampleReader = new TableReader(store, this.side);
    this.derived = derivedTablesOf(generation).map((derived) => ({
      derived,
      reader: new TableReader(store, table(`${derived.kind}.${derived.name}`, derived.spread)),
    }));
    for (const layout of generation.indexes) {
      const stored = this.derived.find(({ derived }) => derived.kind === 'index' && derived.name === layout.name);
      this.indexes.set(layout.name, { layout, entries: stored?.reader as TableReader<Entry> });
    }
  }

  get all(): Table[] {
    return [this.rows.table, this.side, ...this.derived.map(({ reader }) => reader.table)];
  }

  index(name: string): StoredIndex | undefined {
    return this.indexes.get(name);
  }

  /** The samples of one partition, or of all. */
  async samples(...partition: [number] | []): Promise<Sample[]> {
    return (await this.sampleReader.all(under('witness', ...partition))).map(({ value }) => value);
  }
}

/** Each kind of derived table is listed here. */
function derivedTablesOf({ indexes }: Generation): DerivedTable[] {
  return indexes.map((layout) => new IndexTable(layout));
}

export function sampleKey(partition: number, type: string, number: number): string {
  return encodeKey('witness', partition, type, number);
}

/** The generation that a table belongs to, if it is a generation's. */
export function ownerOfTable(name: string): Pick<Generation, 'projection' | 'number'> | undefined {
  const [, projection, number] = /^([^.]+)\.g(\d+)\./.exec(name.slice(TABLE_PREFIX.length)) ?? [];
  return projection === undefined ? undefined : { projection, number: Number(number) };
}
