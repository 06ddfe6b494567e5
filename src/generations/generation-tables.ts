import type { Fields } from '../data/plain-data.js';
import type { Entry } from '../projections/entries.js';
import type { IndexLayout } from '../projections/index-definition.js';
import type { StoredRow } from '../projections/row-state.js';
import { TABLE_PREFIX, type Store, type Table } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import { nameOf, type Generation } from './generation.js';

export interface IndexTable {
  readonly layout: IndexLayout;
  readonly entries: TableReader<Entry>;
}

export class GenerationTables {
  /** The fact table. */
  readonly rows: TableReader<StoredRow>;
  readonly indexes: readonly IndexTable[];
  /** Parked events and witnesses. */
  readonly notes: TableReader<Fields>;
  /** What a build had no room for in memory. It exists only until then. */
  readonly spill: Table;

  constructor(store: Store, generation: Generation) {
    const table = (suffix: string, spread: Table['spread']): Table => ({
      name: `${TABLE_PREFIX}${nameOf(generation)}.${suffix}`,
      spread,
    });
    this.rows = new TableReader(store, table('rows', 'hash'));
    this.notes = new TableReader(store, table('notes', 'none'));
    this.spill = table('spill', 'none');
    this.indexes = generation.indexes.map((layout) => ({
      layout,
      entries: new TableReader(store, table(`index.${layout.name}`, 'range')),
    }));
  }

  get all(): Table[] {
    return [this.rows, this.notes, ...this.indexes.map((index) => index.entries)].map((reader) => reader.table);
  }
}

/** The generation that a table belongs to, if it is a generation's. */
export function ownerOfTable(name: string): Pick<Generation, 'projection' | 'number'> | undefined {
  const [, projection, number] = /^([^.]+)\.g(\d+)\./.exec(name.slice(TABLE_PREFIX.length)) ?? [];
  return projection === undefined ? undefined : { projection, number: Number(number) };
}
