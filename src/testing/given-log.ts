import assert from 'node:assert/strict';
import { defineApp } from '../app/define-app.js';
import type { EventSchemas } from '../events/define-events.js';
import { readersOf } from '../events/readers-of.js';
import { withJoined } from '../events/readers-of.js';
import type { Projection } from '../projections/define-projection.js';
import type { RowRules } from '../projections/row-rules.js';
import type { TableQueries } from '../queries/table-types.js';
import type { Total } from '../queries/totals-types.js';
import { unknownName } from '../schemas/check-options.js';
import type { PortableEvent } from '../transfer/portable-event.js';
import { fieldOf, type Scalar } from '../values/plain-data.js';
import { asStored } from './as-stored.js';
import { createTestApp } from './test-app.js';

type KeyArgumentOf<Queries> = Queries extends { get(...args: infer Arguments): unknown } ? Arguments[0] & {} : never;

/** A group without its key. `sum` may be left out where nothing is summed. */
type FiguresOf<Queries> = Queries extends { get(...args: never): Promise<Total<unknown, infer Summed> | undefined> }
  ? Pick<Total<unknown, Summed>, 'count' | ([Summed] extends [never] ? never : 'sum')>
  : never;

export interface ProjectionScenario<Row, Indexes, TotalsByName = TableQueries['totals']> {
  /** The whole fact table, by id, with what the joins put in it. */
  thenRows(expected: Readonly<Record<string, Row>>): Promise<void>;
  /** The ids that a key finds, in the index's order. */
  thenLookup(index: keyof Indexes & string, key: Scalar | readonly Scalar[], ids: readonly string[]): Promise<void>;
  /** The count and sums under a whole key, or `undefined` where no row has it. */
  thenTotal<Name extends keyof TotalsByName & string>(
    name: Name,
    key: KeyArgumentOf<TotalsByName[Name]>,
    expected: FiguresOf<TotalsByName[Name]> | undefined,
  ): Promise<void>;
}

const PATIENTLY = { waitFor: 'latest', timeout: 60_000 };

/** Tests a projection on some events, its own and those of the projections that it joins, through a real store. */
export function givenLog<Row, Indexes, Totals, Computed>(
  projection: Projection<Row, Indexes, Totals, Computed>,
  events: readonly PortableEvent[],
): ProjectionScenario<Row, Indexes, TableQueries<Row, Indexes, Totals, Computed>['totals']> {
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
    thenTotal: (name, key, expected) =>
      withTable(projection, events, async (table) => {
        const totals = fieldOf(table.totals, name);
        if (!totals) throw unknownName(`Projection "${projection.name}"`, 'totals', name, projection.totals.keys());
        const total = await totals.get(key as Scalar[], PATIENTLY);
        assert.deepEqual(total && { count: total.count, sum: total.sum }, expected && { sum: {}, ...expected });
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
    const all = withJoined<RowRules>([projection]).map((rules) => rules.events);
    // Two projections may each have a type of one name, so those that read the event's stream come first.
    const readersFor = ({ stream }: PortableEvent): EventSchemas[] => [
      ...readersOf(app.definition, String(stream)),
      ...all,
    ];
    await app.import(events.map((event, at) => asStored(`Event ${at + 1}`, readersFor(event), event)));
    const table = app.query(projection);
    await table.scan(PATIENTLY)[Symbol.asyncIterator]().next();
    // Its row would show as it was before, and the test might pass on that.
    for await (const { error } of app.parked(projection).list()) assert.fail(`An event was parked. ${error}`);
    await check(table);
  } finally {
    await app.close();
  }
}
