import assert from 'node:assert/strict';
import { defineApp } from '../app/define-app.js';
import type { Projection } from '../projections/define-projection.js';
import type { TableQueries } from '../queries/table-types.js';
import { unknownName } from '../schemas/check-options.js';
import type { PortableEvent } from '../transfer/portable-event.js';
import { fieldOf, type Scalar } from '../values/plain-data.js';
import { asStored } from './as-stored.js';
import { createTestApp } from './test-app.js';

export interface ProjectionScenario<Row, Indexes> {
  /** The whole fact table, by id. */
  thenRows(expected: Readonly<Record<string, Row>>): Promise<void>;
  /** The ids that a key finds, in the index's order. */
  thenLookup(index: keyof Indexes & string, key: Scalar | readonly Scalar[], ids: readonly string[]): Promise<void>;
}

const PATIENTLY = { waitFor: 'latest', timeout: 60_000 };

/** Tests a projection on some events, through a real store. */
export function givenLog<Row, Indexes>(
  projection: Projection<Row, Indexes>,
  events: readonly PortableEvent[],
): ProjectionScenario<Row, Indexes> {
  return {
    thenRows: (expected) =>
      withTable(projection, events, async (table) => {
        const rows: [string, unknown][] = [];
        for await (const { id, row } of table.scan(PATIENTLY)) rows.push([id, row]);
        assert.deepEqual(Object.fromEntries(rows), expected);
      }),
    thenLookup: (name, key, expected) =>
      withTable(projection, events, async (table) => {
        const index = fieldOf(table.index, name);
        if (!index) throw unknownName(`Projection "${projection.name}"`, 'index', name, projection.indexes.keys());
        const ids: string[] = [];
        for await (const { id } of index.iterate(key, PATIENTLY)) ids.push(id);
        assert.deepEqual(ids, expected);
      }),
  };
}

async function withTable(
  projection: Projection,
  events: readonly PortableEvent[],
  check: (table: TableQueries) => Promise<void>,
): Promise<void> {
  const app = await createTestApp(defineApp({ projections: [projection] }));
  try {
    await app.import(events.map((event, at) => asStored(`Event ${at + 1}`, projection.events, event)));
    const table = app.query(projection);
    await table.scan(PATIENTLY)[Symbol.asyncIterator]().next();
    // Its row would show as it was before, and the test might pass on that.
    for await (const { error } of app.parked(projection).list()) assert.fail(`An event was parked. ${error}`);
    await check(table);
  } finally {
    await app.close();
  }
}
