import { isSameData } from '../data/plain-data.js';
import type { Checkpoint } from '../generations/checkpoints.js';
import { logMismatch } from '../generations/failure.js';
import type { Generation } from '../generations/generation.js';
import type { GenerationTables } from '../generations/generation-tables.js';
import { EVERY_KEY, under } from '../keys/key-range.js';
import { START } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { idOf, type StoredRow } from '../projections/row-state.js';
import type { TableReader } from '../store/table-reader.js';
import type { Leases } from '../workers/leases.js';
import type { Runtime } from '../workers/runtime.js';
import type { Builder } from './builder.js';
import { catchUp } from './catch-up.js';
import { kindOfDifference, type Findings } from './findings.js';
import { Suspects, type Fault, type Verdict } from './suspects.js';

/** Checks the stored rows against a replay of the log, which is kept at exactly their checkpoints for each judgement. */
export async function verifyRows(
  runtime: Runtime,
  leases: Leases,
  builder: Builder,
  projection: Projection,
  generation: Generation,
  findings: Findings,
): Promise<void> {
  const checkpoints = (await runtime.checkpoints.readAll(generation)).flatMap((each) => each ?? []);
  const earliest = checkpoints.reduce((one, other) => (other.position < one.position ? other : one));
  if (!(await runtime.log.contains(earliest))) throw logMismatch(earliest);
  const alike = { ...projection, partitions: generation.partitions };

  await builder.withScratch(alike, earliest, { signal: findings.signal }, async (scratch) => {
    const tables = runtime.catalog.tablesOf(generation);
    const live = tables.rows;
    const replayed = runtime.catalog.tablesOf(scratch.generation).rows;
    const suspects = new Suspects<string>(runtime, leases, generation, findings, {
      table: live.table,
      prepare: (reached: readonly Checkpoint[]) =>
        catchUp(runtime, projection, scratch.generation, (at) => reached[at]?.position ?? START, scratch.signal),
      judge: async (keys) => {
        const verdict = await judge(tables, replayed, keys);
        // Tables that were swept read as empty, which would condemn every row.
        await scratch.confirm();
        return verdict;
      },
    });

    for await (const expected of replayed.pages(EVERY_KEY)) {
      const keys = expected.map(({ key }) => key);
      const areSame = await live.mapEach(keys, (stored, at) => isSameData(expected[at]?.value, stored));
      await suspects.add(keys.filter((_, at) => !areSame[at]));
      await findings.pace();
    }
    await suspects.settle();
    for await (const stored of live.pages(EVERY_KEY)) {
      const keys = stored.map(({ key }) => key);
      const areExpected = await replayed.mapEach(keys, Boolean);
      await suspects.add(keys.filter((_, at) => !areExpected[at]));
      await findings.pace();
    }
    await suspects.settle();
  });
}

async function judge(
  live: GenerationTables,
  replayed: TableReader<StoredRow>,
  keys: readonly string[],
): Promise<Verdict> {
  const [allStored, allExpected] = await Promise.all([live.rows.getLeading(keys), replayed.getLeading(keys)]);
  const judged = Math.min(allStored.length, allExpected.length);
  const faults = keys.slice(0, judged).map(async (key, at): Promise<Fault[]> => {
    const [stored, expected] = [allStored[at], allExpected[at]];
    const value = expected ?? stored;
    if (!value || isSameData(expected, stored)) return [];
    const id = idOf({ key, value });
    // A row with parked events is known to be behind, until they are retried.
    if (stored?.parked && (await live.notes.last(under('parked', id)))) return [];
    const kind = kindOfDifference(expected !== undefined, stored !== undefined);
    // A row that the replay parks needs its parked events too, and only a rebuild brings those.
    return [{ kind, index: null, id, key, right: expected?.parked ? undefined : (expected ?? null) }];
  });
  return { judged, faults: (await Promise.all(faults)).flat() };
}
