import { MongoServerError, type Document } from 'mongodb';
import { DUPLICATE_KEY } from './failures.js';
import type { CursorReply } from './replies.js';
import { NO_CHANGE, type Statement } from './statements.js';

// MongoDB 8's `bulkWrite` takes every table of a small commit in one round trip.

export interface BulkReply extends CursorReply<{ idx: number; code: number; errmsg: string }> {
  readonly nMatched: number;
  readonly nUpserted: number;
}

export function toBulkCommand(database: string, statements: readonly Statement[]): Document & { ops: Document[] } {
  const tables = [...new Set(statements.map(({ table }) => table))];
  return {
    bulkWrite: 1,
    ops: statements.flatMap((statement) => toOperations(statement, tables.indexOf(statement.table))),
    nsInfo: tables.map((table) => ({ ns: `${database}.${table}` })),
    errorsOnly: true,
  };
}

/** Guards and checks come first, one operation each. Every other update is an upsert, and cannot match nothing. */
export function guardsHeld(statements: readonly Statement[], operations: Document[], reply: BulkReply): boolean {
  const [error] = reply.cursor.firstBatch;
  if (!error) return reply.nMatched + reply.nUpserted === operations.filter((each) => 'update' in each).length;
  if (error.code === DUPLICATE_KEY && statements[error.idx]?.kind === 'guard') return false;
  throw new MongoServerError(error);
}

function toOperations(statement: Statement, table: number): Document[] {
  switch (statement.kind) {
    case 'guard': {
      const { document, expected } = statement;
      if (expected === 'absent') return [{ insert: table, document }];
      return [{ update: table, filter: { _id: document._id, version: expected }, updateMods: document }];
    }
    case 'check':
      return [{ update: table, filter: statement.filter, updateMods: NO_CHANGE }];
    case 'insert':
      return statement.documents.map((document) => ({ insert: table, document }));
    case 'upsert':
      return statement.documents.map((updateMods) => ({
        update: table,
        filter: { _id: updateMods._id },
        updateMods,
        upsert: true,
      }));
    case 'delete':
      return [{ delete: table, filter: { _id: { $in: statement.keys } }, multi: true }];
  }
}
