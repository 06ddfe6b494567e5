import { AFTER_ALL, encodeText } from '../keys/key-codec.js';
import { toPosition } from '../log/position.js';
import type { Item, KeyRange } from '../store/store.js';
import type { Fields } from '../values/plain-data.js';

/** One change to a row, written in the same commit for each annex that is being filled. */
export type JournalItem = {
  readonly id: string;
  /** Of the checkpoint that the commit was guarded by. */
  readonly version: number;
  readonly before: Fields | null;
  readonly after: Fields | null;
};

/** Items sort as their rows do, and a row's items in the order of their commits. */
export function toJournalItem(value: JournalItem): Item<JournalItem> {
  return { key: `${encodeText(value.id)} ${toPosition(value.version)}`, value };
}

/** The items of the rows after one key, up to and including another. Without either, there is no bound. */
export function journalRange(afterRow: string | undefined, throughRow: string | undefined): KeyRange {
  return {
    from: afterRow === undefined ? '' : `${afterRow}!`,
    to: throughRow === undefined ? AFTER_ALL : `${throughRow}!`,
  };
}
