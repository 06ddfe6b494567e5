import pMap from 'p-map';
import type { Fields } from '../../values/plain-data.js';
import { chunks } from '../chunks.js';
import type { Table } from '../store.js';
import type { Connection } from './connection.js';
import { keyBytes, toValue, type StoredDocument } from './documents.js';
import { findInOrder } from './find.js';
import type { CursorReply } from './replies.js';

const KEYS_PER_COMMAND = { items: 100_000, weight: 15 * 1024 * 1024 };

export async function getValues(
  connection: Connection,
  table: Table,
  keys: readonly string[],
): Promise<(Fields | undefined)[]> {
  if (keys.length === 1) {
    const find = { find: table.name, filter: { _id: keys[0] }, limit: 1, singleBatch: true };
    const [document] = (await connection.read<CursorReply<StoredDocument>>(table, find)).cursor.firstBatch;
    return [document && toValue(document)];
  }
  const found = new Map<string, StoredDocument>();
  const findAll = async (wanted: string[], after?: string): Promise<void> => {
    const filter = { _id: after === undefined ? { $in: wanted } : { $in: wanted, $gt: after } };
    const { documents, more } = await findInOrder(connection, table, { filter }, { limit: wanted.length + 1 });
    for (const document of documents) found.set(document._id, document);
    if (more) await findAll(wanted, documents.at(-1)?._id);
  };
  const commands = chunks(keys, KEYS_PER_COMMAND, (key) => [key, keyBytes(key)]);
  await pMap(commands, ({ outputs }) => findAll(outputs), { concurrency: 2 });
  return valuesOf(keys, found);
}

/** One reply's worth. A reply comes in key order, so one that is cut short only tells how many keys to ask for. */
export async function getLeadingValues(
  connection: Connection,
  table: Table,
  keys: readonly string[],
): Promise<(Fields | undefined)[]> {
  if (keys.length <= 1) return getValues(connection, table, keys);
  const [command] = chunks(keys, KEYS_PER_COMMAND, (key) => [key, keyBytes(key)]);
  const wanted = command?.outputs ?? [];
  const filter = { _id: { $in: wanted } };
  const { documents, more } = await findInOrder(connection, table, { filter }, { limit: wanted.length + 1 });
  if (more) return getLeadingValues(connection, table, wanted.slice(0, Math.ceil(documents.length / 2)));
  return valuesOf(wanted, new Map(documents.map((document) => [document._id, document])));
}

function valuesOf(keys: readonly string[], found: ReadonlyMap<string, StoredDocument>): (Fields | undefined)[] {
  return keys.map((key) => {
    const document = found.get(key);
    return document && toValue(document);
  });
}
