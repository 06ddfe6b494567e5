import type { Fields } from '../data/plain-data.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { LogEvent } from '../log/event-log.js';
import type { Failure } from './generation.js';

/** An event set aside for a row. Only the row's first has failed; the others wait behind it. */
export type ParkedNote = { readonly id: string; readonly event: string; readonly failure: Failure | null };

/** What a handler once made of an event, by which a changed handler gives itself away. */
export type WitnessNote = {
  readonly id: string;
  readonly type: string;
  readonly event: string;
  readonly before: Fields | null;
  readonly after: Fields | null;
};

/** Changes to a generation's notes, by key. `null` deletes one. */
export type NoteChanges = Map<string, ParkedNote | WitnessNote | null>;

export const PARKED_KEYS = under('parked');
export const WITNESS_KEYS = under('witness');

export function parkedKey(id: string, event: Pick<LogEvent, 'position'>): string {
  return encodeKey('parked', id, event.position);
}
