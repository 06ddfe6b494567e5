import { encodeText } from '../keys/key-codec.js';
import { START, type Position } from '../log/position.js';
import type { Item } from '../store/store.js';
import { Freezer } from '../values/freeze.js';
import { isRecord, type Fields } from '../values/plain-data.js';

/** All that a fold knows of one id. */
export interface RowState {
  readonly row: Fields | null;
  /** The event that last changed the row. */
  readonly position: Position;
  /** An event failed, so it and the row's later events are set aside. */
  readonly parked: boolean;
  /** Roughly the row's size. */
  readonly bytes: number;
}

export const ABSENT: RowState = { row: null, position: START, parked: false, bytes: 0 };

/** A document of the fact table. */
export type StoredRow = {
  readonly row: Fields | null;
  readonly position: Position;
  /** Only where the key is not the id itself. */
  readonly id?: string;
  readonly parked?: true;
};

export function isStored(state: RowState): boolean {
  return state.row !== null || state.parked;
}

/** `keyStart` sets apart the rows of several partitions, where each has a copy of its own in one table. */
export function toRowItem(id: string, { row, position, parked }: RowState, keyStart = ''): Item<StoredRow> {
  const key = keyStart + encodeText(id);
  const value = key === id ? { row, position } : { id, row, position };
  return { key, value: parked ? { ...value, parked } : value };
}

export function idOf({ key, value }: Item<StoredRow>): string {
  return value.id ?? key;
}

/** Someone may have edited the document by hand, so its shape is not taken on trust. */
export function rowOf(stored: StoredRow | undefined): Fields | null {
  return isRecord(stored?.row) ? stored.row : null;
}

export function toRowState(stored: StoredRow | undefined): RowState {
  if (!stored) return ABSENT;
  const freezer = new Freezer();
  const row = freezer.copy(rowOf(stored)) as Fields | null;
  return { row, position: stored.position, parked: stored.parked === true, bytes: freezer.bytes };
}

/** Roughly the memory that keeping a row takes, with its id and the bookkeeping around it. */
export function memoryOf(state: RowState, id: string): number {
  return state.bytes + id.length + 200;
}
