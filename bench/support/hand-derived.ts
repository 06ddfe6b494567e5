import type { Projection } from 'indextable';
import { Decimal128, type AnyBulkWriteOperation, type Db } from 'mongodb';
import type { Answers } from './answers.js';

// The hand-tuned projector's join and totals. It reads the joined rows from the other projection's own collection and
// finds the rows to change through `byCustomer`, so it keeps no table for the join. Totals are one `$inc` for each group.

export type Row = Record<string, unknown>;
export type Stored = { _id: string } & Row;

export interface Folded {
  readonly projection: Projection;
  readonly before: Map<string, Row | null>;
  readonly after: Map<string, Row | null>;
}

export async function joinByHand(db: Db, { projection, before, after }: Folded, all: readonly Folded[]) {
  const find = (name: string, filter: object) => db.collection<Stored>(`hand.${name}`).find(filter).toArray();
  for (const { name, from, by, copy } of projection.joins) {
    const source = all.find((each) => each.projection.name === from.name)!;
    const copyOf = (row?: Row | null) => (row ? Object.fromEntries(copy.map((field) => [field, row[field]])) : null);
    const changed = [...source.after].filter(
      ([id, row]) => JSON.stringify(copyOf(row)) !== JSON.stringify(copyOf(source.before.get(id))),
    );
    const unjoined = [...after.values()].flatMap((row) => (row && !(name in row) ? [row[by] as string] : []));
    const $or = changed.map(([id]) => ({ _id: { $gt: `${id}|`, $lt: `${id}}` } }));
    const [stored, entries] = await Promise.all([
      find(from.name, { _id: { $in: unjoined.filter((id) => !source.after.has(id)) } }),
      $or.length > 0 ? find(`${projection.name}.byCustomer`, { $or }) : [],
    ]);
    const reached = entries.map(({ id }) => id as string).filter((id) => !after.has(id));
    for (const { _id, ...row } of reached.length > 0 ? await find(projection.name, { _id: { $in: reached } }) : []) {
      before.set(_id, row);
      after.set(_id, row);
    }
    const sources = new Map<unknown, Row | null>([...stored.map((row) => [row._id, row] as const), ...source.after]);
    for (const [id, row] of after) {
      if (row && (sources.has(row[by]) || !(name in row)))
        after.set(id, { ...row, [name]: copyOf(sources.get(row[by])) });
    }
  }
}

/** For totals with one key and one sum, of amounts in hundredths. */
export function totalsByHand({ projection, before, after }: Folded) {
  return [...projection.totals.values()].map(({ layout: { name, key, sum } }) => {
    const steps = key[0]!.split('.');
    const changes = new Map<string, { count: number; cents: number }>();
    const add = (row: Row | null | undefined, sign: number) => {
      const group = steps.reduce((value, step) => value?.[step], row) as string | undefined;
      if (!row || !group) return;
      const { count = 0, cents = 0 } = changes.get(group) ?? {};
      changes.set(group, { count: count + sign, cents: cents + sign * Math.round((row[sum[0]!] as number) * 100) });
    };
    for (const [id, row] of after) {
      add(before.get(id), -1);
      add(row, 1);
    }
    const operations = [...changes]
      .filter(([, { count, cents }]) => count !== 0 || cents !== 0)
      .map(([_id, { count, cents }]): AnyBulkWriteOperation<Stored> => {
        const update = { $inc: { count, sum: Decimal128.fromString(`${cents}e-2`) } } as never;
        return { updateOne: { filter: { _id }, update, upsert: true } };
      });
    return [`hand.${projection.name}.${name}`, operations] as const;
  });
}

export async function addTotalsByHand(db: Db, { name, totals }: Projection, answers: Answers): Promise<void> {
  for (const table of totals.keys()) {
    for await (const { _id, count, sum } of db
      .collection<Stored>(`hand.${name}.${table}`)
      .find({ count: { $gt: 0 } })) {
      answers.add(name, table, _id, count, Number(String(sum)));
    }
  }
}
