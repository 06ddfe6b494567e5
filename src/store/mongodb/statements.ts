import type { Document } from 'mongodb';
import { byKey } from '../../keys/key-range.js';
import { chunks } from '../chunks.js';
import type { Guard, Item, Writes } from '../store.js';
import { keyBytes, toDocument, type StoredDocument } from './documents.js';

/** Well under the 16 MiB that one command may hold, and short enough for the client and the server to overlap. */
export const COMMAND_LIMITS = { items: 5_000, weight: 4 * 1024 * 1024 };

/** As much of one kind of write to one table as fits a command. */
export type Statement = { readonly table: string; readonly bytes: number } & (
  | { readonly kind: 'guard'; readonly expected: Guard['expected']; readonly document: StoredDocument }
  | { readonly kind: 'check'; readonly filter: Document }
  | { readonly kind: 'insert' | 'upsert'; readonly documents: StoredDocument[] }
  | { readonly kind: 'delete'; readonly keys: string[] }
);

export function guardStatements(guard: Guard): Statement[] {
  const [[document, bytes], table, { expected, after }] = [toDocument(guard), guard.table.name, guard];
  const write: Statement = { kind: 'guard', table, expected, document, bytes };
  return after ? [{ kind: 'check', table, filter: { _id: after.key, token: after.token }, bytes: 0 }, write] : [write];
}

/** As an update it changes nothing, and is counted if its filter matches. As an upsert it fails unless that does. */
export const NO_CHANGE = { $setOnInsert: { _id: 0 } };

/** Encodes a statement only when it is asked for, so that the server can work on the one before. */
export function* writeStatements(writes: readonly Writes[], insertAs: 'insert' | 'upsert'): Generator<Statement> {
  for (const { table, inserts = [], updates = [], deletes = [] } of writes) {
    yield* documentStatements(table.name, insertAs, inserts);
    yield* documentStatements(table.name, 'upsert', updates);
    for (const { outputs: keys, weight: bytes } of chunks(deletes, COMMAND_LIMITS, (key) => [key, keyBytes(key)])) {
      yield { kind: 'delete', table: table.name, keys, bytes };
    }
  }
}

function* documentStatements(table: string, kind: 'insert' | 'upsert', items: readonly Item[]): Generator<Statement> {
  for (const { outputs: documents, weight: bytes } of chunks(items.toSorted(byKey), COMMAND_LIMITS, toDocument)) {
    yield { kind, table, documents, bytes };
  }
}

export function toCommand(statement: Statement): Document {
  const { table } = statement;
  switch (statement.kind) {
    case 'guard': {
      const { document, expected } = statement;
      if (expected === 'absent') return { insert: table, documents: [document] };
      return { update: table, updates: [{ q: { _id: document._id, version: expected }, u: document }] };
    }
    case 'check':
      return { update: table, updates: [{ q: statement.filter, u: NO_CHANGE }] };
    case 'insert':
      return { insert: table, documents: statement.documents, ordered: false };
    case 'upsert': {
      const updates = statement.documents.map((u) => ({ q: { _id: u._id }, u, upsert: true }));
      return { update: table, updates, ordered: false };
    }
    case 'delete': {
      const { keys } = statement;
      // Only the delete of a single document can be retried outside a transaction.
      const which = keys.length === 1 ? { q: { _id: keys[0] }, limit: 1 } : { q: { _id: { $in: keys } }, limit: 0 };
      return { delete: table, deletes: [which] };
    }
  }
}
