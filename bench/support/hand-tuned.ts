import type { AppDefinition, Projection } from 'indextable';
import type { AnyBulkWriteOperation, ClientSession, Db } from 'mongodb';
import { Answers } from './answers.js';
import { addTotalsByHand, joinByHand, totalsByHand, type Folded, type Row, type Stored } from './hand-derived.js';

// What a skilled user writes with the driver. For each 1,000 events it reads their rows, folds, and bulk-upserts the
// rows, the entries that changed and the checkpoint in one transaction. It shares only the schemas and handlers with
// indextable, and reads the very same log pages.

const BATCH = 1_000;

type Event = { number: number; stream: string; type: string; data: unknown };

/** Projects from its checkpoint to the end of the log. */
export async function projectByHand(db: Db, { projections }: AppDefinition): Promise<void> {
  const session = db.client.startSession();
  const checkpoint = await db.collection<Stored>('hand.checkpoint').findOne({ _id: 'all' });
  let batch: Event[] = [];
  for await (const page of db
    .collection('indextable.log.pages')
    .find({ last: { $gt: checkpoint?.number ?? 0 } })
    .sort({ _id: 1 })) {
    for (const [number, , stream, , type, , data] of JSON.parse(page.events)) {
      batch.push({ number, stream, type, data });
      if (batch.length < BATCH) continue;
      await commit(db, session, projections, batch);
      batch = [];
    }
  }
  if (batch.length > 0) await commit(db, session, projections, batch);
  await session.endSession();
}

async function commit(db: Db, session: ClientSession, projections: readonly Projection[], batch: Event[]) {
  const folded = await Promise.all(projections.map((projection) => fold(db, projection, batch)));
  for (const each of folded) await joinByHand(db, each, folded);
  const writes = folded.flatMap((each) => [...writesOf(each), ...totalsByHand(each)]);
  await session.withTransaction(async () => {
    for (const [name, operations] of writes) {
      if (operations.length > 0) await db.collection<Stored>(name).bulkWrite(operations, { session, ordered: false });
    }
    const checkpoint = { $set: { number: batch.at(-1)!.number } };
    await db.collection<Stored>('hand.checkpoint').updateOne({ _id: 'all' }, checkpoint, { session, upsert: true });
  });
}

async function fold(db: Db, projection: Projection, batch: Event[]): Promise<Folded> {
  const { name, categories, events, handlers } = projection;
  const prefix = `${categories[0]}-`;
  const ours = batch.filter(({ stream, type }) => stream.startsWith(prefix) && handlers.has(type));
  const ids = [...new Set(ours.map(({ stream }) => stream.slice(prefix.length)))];
  const stored = await db
    .collection<Stored>(`hand.${name}`)
    .find({ _id: { $in: ids } })
    .toArray();
  const before = new Map<string, Row | null>(stored.map(({ _id, ...row }) => [_id, row]));
  const after = new Map(before);
  for (const { stream, type, data } of ours) {
    const id = stream.slice(prefix.length);
    const event = { type, data: events[type]!['~standard'].validate(data).value };
    after.set(id, handlers.get(type)!.source(after.get(id) ?? null, event, { id }));
  }
  return { projection, before, after };
}

function writesOf({ projection: { name, indexes }, before, after }: Folded) {
  const rows = [...after].map(([_id, row]) => (row ? upsert({ _id, ...row }) : remove(_id)));
  const entries = [...indexes.values()].map(({ layout }) => {
    const keysOf = (row?: Row | null) =>
      new Set([row?.[layout.key[0]!] ?? []].flat().map((key) => (layout.caseless ? key.toLowerCase() : key)));
    const operations: AnyBulkWriteOperation<Stored>[] = [];
    for (const [id, row] of after) {
      const [old, now] = [keysOf(before.get(id)), keysOf(row)];
      for (const key of old) if (!now.has(key)) operations.push(remove(`${key}|${id}`));
      for (const key of now) if (!old.has(key)) operations.push(upsert({ _id: `${key}|${id}`, id }));
    }
    return [`hand.${name}.${layout.name}`, operations] as const;
  });
  return [[`hand.${name}`, rows] as const, ...entries];
}

const upsert = (replacement: Stored) => ({
  replaceOne: { filter: { _id: replacement._id }, replacement, upsert: true },
});
const remove = (_id: string) => ({ deleteOne: { filter: { _id } } });

export async function resetByHand(db: Db, { projections }: AppDefinition): Promise<void> {
  const tables = projections.flatMap(({ name, indexes, totals }) => [
    name,
    ...[...indexes.keys(), ...totals.keys()].map((index) => `${name}.${index}`),
  ]);
  for (const table of ['checkpoint', ...tables]) {
    await db.dropCollection(`hand.${table}`);
    await db.createCollection(`hand.${table}`);
  }
}

export async function answersByHand(db: Db, { projections }: AppDefinition): Promise<string> {
  const answers = new Answers();
  for (const projection of projections) {
    const { name, indexes } = projection;
    await addTotalsByHand(db, projection, answers);
    for await (const { _id, ...row } of db.collection<Stored>(`hand.${name}`).find()) answers.addRow(name, _id, row);
    for (const index of indexes.keys()) {
      for await (const { _id, id } of db.collection<Stored>(`hand.${name}.${index}`).find()) {
        answers.add(name, index, _id.slice(0, _id.lastIndexOf('|')).toLowerCase(), id);
      }
    }
  }
  return String(answers);
}
