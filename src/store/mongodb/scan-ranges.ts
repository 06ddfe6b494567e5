import pMap from 'p-map';
import { compareKeys } from '../../keys/key-range.js';
import { countBefore } from '../../values/count-before.js';
import type { Scan, Scanned, Table } from '../store.js';
import type { Connection } from './connection.js';
import { toValue, type StoredDocument } from './documents.js';
import { findInOrder } from './find.js';
import { rangeFilter, unionFilter } from './range-filters.js';

const SCANS_PER_COMMAND = 128;
/** The most that a shared command reads, and so the most that one huge range among small ones can waste. */
const SHARED_LIMIT = 2_000;
/** Reading a few documents past each range's limit costs far less than sending the later ranges one by one. */
const SPARE = 8;
const CONCURRENCY = { concurrency: 8 };

/** Scans share commands. Those that a shared reply did not reach are then sent one by one. */
export async function scanRanges(connection: Connection, table: Table, scans: readonly Scan[]): Promise<Scanned[]> {
  if (scans.length === 1) return [await scanAlone(connection, table, scans[0]!)];
  const answers = new Map<Scan, Scanned | undefined>();
  const share = async (group: Scan[]): Promise<void> => {
    const shared = await scanTogether(connection, table, group);
    group.forEach((scan, at) => answers.set(scan, shared[at]));
  };
  await pMap(groupsOf(scans), share, CONCURRENCY);
  const missed = scans.filter((scan) => !answers.get(scan));
  await pMap(missed, async (scan) => answers.set(scan, await scanAlone(connection, table, scan)), CONCURRENCY);
  return scans.map((scan) => answers.get(scan)!);
}

function* groupsOf(scans: readonly Scan[]): Generator<Scan[]> {
  for (const direction of [false, true]) {
    const alike = scans.filter(({ reverse = false, limit }) => reverse === direction && limit > 0);
    for (let at = 0; at < alike.length - 1; at += SCANS_PER_COMMAND) yield alike.slice(at, at + SCANS_PER_COMMAND);
  }
}

async function scanAlone(connection: Connection, table: Table, scan: Scan): Promise<Scanned> {
  const { from, to, limit } = scan;
  if (limit < 1 || compareKeys(from, to) >= 0) return { items: [], more: false };
  // Index bounds spare the server its planning. But only a filter tells a router which shards to ask, or is in the Stable API.
  const where =
    connection.isSharded || connection.db.client.options.serverApi?.strict
      ? { filter: rangeFilter(scan) }
      : { min: { _id: from }, max: { _id: to } };
  const { documents, more } = await findInOrder(connection, table, where, scan);
  return toScanned(documents, more);
}

async function scanTogether(connection: Connection, table: Table, scans: Scan[]): Promise<(Scanned | undefined)[]> {
  const reverse = scans[0]?.reverse;
  const wanted = scans.reduce((sum, { limit }) => sum + limit + SPARE, 0);
  const limit = Math.min(wanted, SHARED_LIMIT);
  const { documents, more } = await findInOrder(connection, table, { filter: unionFilter(scans) }, { limit, reverse });
  const reached = more ? documents.at(-1)?._id : undefined;
  const ascending = reverse ? documents.toReversed() : documents;
  const placeOf = (key: string): number => countBefore(ascending, ({ _id }) => compareKeys(_id, key) < 0);

  return scans.map(({ from, to, limit }) => {
    const within = ascending.slice(placeOf(from), placeOf(to));
    if (reverse) within.reverse();
    if (within.length >= limit) return toScanned(within.slice(0, limit), true);
    const isWhole =
      reached === undefined || (reverse ? compareKeys(reached, from) <= 0 : compareKeys(reached, to) >= 0);
    return isWhole ? toScanned(within, false) : undefined;
  });
}

function toScanned(documents: StoredDocument[], more: boolean): Scanned {
  return { items: documents.map((document) => ({ key: document._id, value: toValue(document) })), more };
}
