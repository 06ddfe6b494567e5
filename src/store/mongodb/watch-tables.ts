import { setTimeout } from 'node:timers/promises';
import { Long, type ClientSession } from 'mongodb';
import { mergeMap, Observable, repeat, timer } from 'rxjs';
import type { Change } from '../change-hints.js';
import type { Connection } from './connection.js';
import type { CursorReply } from './replies.js';

const REOPEN_MS = 500;
/** Under load, one reply then stands for many commits. */
const PAUSE_MS = 10;
const POLL_MS = 200;

interface Changes {
  readonly cursor: {
    readonly id: number | Long;
    readonly nextBatch: { ns?: { coll?: string }; documentKey?: { _id: unknown } }[];
  };
}

/** A change stream that always starts from now. Whatever it missed is covered by reporting every table as it opens. */
export function watchTables(connection: Connection, tables: readonly string[]): Observable<Change> {
  return new Observable<Change>((subscriber) => {
    const stop = new AbortController();
    const report = (table: string, key?: string): void => subscriber.next({ table, key });
    connection
      .withSession((session) => follow(connection, session, tables, report, stop))
      // Where change streams are not permitted, this turns the stream into a poll.
      .catch(() => tables.forEach((table) => report(table)))
      .finally(() => subscriber.complete());
    return () => stop.abort();
  }).pipe(repeat({ delay: REOPEN_MS }));
}

/** A change stream through `mongos` waits for the quietest shard, for up to ten seconds. */
export function pollTables(tables: readonly string[]): Observable<Change> {
  return timer(POLL_MS, POLL_MS).pipe(mergeMap(() => tables.map((table) => ({ table }))));
}

async function follow(
  connection: Connection,
  session: ClientSession,
  tables: readonly string[],
  report: (table: string, key?: string) => void,
  giveUp: AbortController,
): Promise<void> {
  const pipeline = [
    { $changeStream: {} },
    { $match: { 'ns.coll': { $in: tables } } },
    { $project: { 'ns.coll': 1, documentKey: 1 } },
  ];
  const open = { aggregate: 1, pipeline, cursor: { batchSize: 0 } };
  const id = Long.fromValue((await connection.send<CursorReply<never>>(session, open)).cursor.id);
  const collection = '$cmd.aggregate';
  const next = { getMore: id, collection, maxTimeMS: Math.ceil(connection.deadlines.commandMs / 2) };
  try {
    tables.forEach((table) => report(table));
    while (!giveUp.signal.aborted) {
      const { cursor } = await connection.send<Changes>(session, next, { giveUp });
      for (const { ns, documentKey: { _id: key } = { _id: null } } of cursor.nextBatch) {
        if (ns?.coll) report(ns.coll, typeof key === 'string' ? key : undefined);
      }
      if (cursor.id === 0) return;
      await setTimeout(PAUSE_MS, undefined, { signal: giveUp.signal });
    }
  } finally {
    connection.run({ killCursors: collection, cursors: [id] }).catch(() => undefined);
  }
}
