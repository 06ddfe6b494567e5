import { randomUUID } from 'node:crypto';
import type { IndexTableError } from '../../errors.js';
import { TABLE_PREFIX, type Table } from '../../store/store.js';
import { INTERNAL } from '../event-log.js';
import type { Append, ExactPart } from './lay-out-page.js';

// A writer that keeps losing the race for the next page offers its appends, and the winner carries them in its own page.
// An offered append expects an exact revision of each stream. So it can land only once, whoever carries it and however
// late, and once one of those streams has moved on without it, it never will. Nothing else is needed for safety.

export const OFFERS: Table = { name: `${TABLE_PREFIX}log.offers`, spread: 'none', isVolatile: true };

/** A writer's waiting appends, under its id. Each of its offers replaces the last. */
export type Offer = {
  /** By the store's clock. */
  readonly madeAt: number;
  readonly serial: number;
  /** The last event of the log in which the writer found the revisions, and the token of its page. */
  readonly end: number;
  readonly token: string | null;
  /** Its inline projections. Only a writer with the same can carry its appends, and with `null` none. */
  readonly inline: string | null;
  /** How long it waits before it tries to write a page itself, in milliseconds. */
  readonly patience: number;
  /** A JSON array of `OfferedAppend`s. */
  readonly appends: string;
};

export interface OfferedAppend extends Append {
  readonly id: string;
  /** The first part is the writer's stream of refusals. So a refusal voids every append of the offer that has not landed. */
  readonly parts: readonly ExactPart[];
}

export interface Refusal extends Pick<IndexTableError, 'code' | 'message' | 'details'> {
  readonly id: string;
}

export function refusalsOf(writer: string): string {
  return `${INTERNAL}refusals-${writer}`;
}

/** What takes the place of an offered append that an inline projection has failed on, and tells its writer. */
export function refusalOf({ id, parts }: OfferedAppend, { code, message, details }: IndexTableError): Append {
  const data = JSON.stringify({ id, code, message, details } satisfies Refusal);
  const event = { id: randomUUID(), type: `${INTERNAL}Refused`, version: 1, data };
  const firsts = [...new Map(parts.toReversed().map((part) => [part.stream, part])).values()];
  return { parts: firsts.map((part) => ({ ...part, events: part === parts[0] ? [event] : [] })) };
}
