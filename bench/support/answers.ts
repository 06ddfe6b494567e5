import { hash } from 'node:crypto';
import type { App } from 'indextable';

/** A checksum of what a contender answered, whatever the order. */
export class Answers {
  private sum = 0;
  private count = 0;

  add(...answer: unknown[]): void {
    this.sum = (this.sum + parseInt(hash('sha1', JSON.stringify(answer)).slice(0, 12), 16)) % 2 ** 50;
    this.count++;
  }

  addRow(table: string, id: string, row: object): void {
    this.add(table, id, Object.entries(row).sort());
  }

  toString(): string {
    return `${this.count} answers, checksum ${this.sum.toString(16)}`;
  }
}

/** Every row, every total, and the ids under every key of every index. */
export async function answersOf(app: App): Promise<string> {
  const answers = new Answers();
  for (const projection of app.definition.projections) {
    const table = app.query(projection);
    for await (const { id, row } of table.scan()) answers.addRow(projection.name, id, row as object);
    for (const [name, totals] of Object.entries(table.totals)) {
      for await (const { key, count, sum } of pages((cursor) => totals.list([], { limit: 10_000, cursor }))) {
        answers.add(projection.name, name, key, count, ...Object.values(sum));
      }
    }
    for (const [name, index] of Object.entries(table.index)) {
      // Both listings are in key order, so each key's count says which ids are its own.
      const ids = pages((cursor) => index.ids([], { limit: 10_000, cursor }));
      for await (const { key, count } of pages((cursor) => index.keys([], { limit: 10_000, cursor }))) {
        for (let at = 0; at < count; at++) {
          answers.add(projection.name, name, String(key).toLowerCase(), (await ids.next()).value);
        }
      }
    }
  }
  return String(answers);
}

async function* pages<Item>(read: (cursor: string | null) => Promise<{ items: Item[]; cursor: string | null }>) {
  let page = await read(null);
  for (yield* page.items; page.cursor !== null; yield* page.items) page = await read(page.cursor);
}
