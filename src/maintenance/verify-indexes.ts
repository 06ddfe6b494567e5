import { isSameData } from '../data/plain-data.js';
import type { Generation } from '../generations/generation.js';
import type { GenerationTables, IndexTable } from '../generations/generation-tables.js';
import { encodeText } from '../keys/key-codec.js';
import { EVERY_KEY } from '../keys/key-range.js';
import { entriesOf, type Entry } from '../projections/entries.js';
import { idOf, rowOf } from '../projections/row-state.js';
import type { Leases } from '../workers/leases.js';
import type { Runtime } from '../workers/runtime.js';
import { kindOfDifference, type Findings } from './findings.js';
import { Suspects, type Fault, type Verdict } from './suspects.js';

const ENTRIES_PER_READ = 2_000;

/** A key in an index, and the row that it is or should be for. */
interface Place {
  readonly key: string;
  readonly id: string;
}

/** Checks that each index holds exactly the entries of the stored rows. */
export async function verifyIndexes(
  runtime: Runtime,
  leases: Leases,
  generation: Generation,
  findings: Findings,
): Promise<void> {
  const tables = runtime.catalog.tablesOf(generation);
  const checks = tables.indexes.map((index) => {
    // An entry that names the wrong row is seen from both sides, and is one difference.
    const misnamed = new Set<string>();
    const trial = {
      table: index.entries.table,
      judge: (places: readonly Place[]) => judge(tables, index, places, misnamed),
    };
    return { index, found: 0, suspects: new Suspects(runtime, leases, generation, findings, trial) };
  });
  const before = await runtime.checkpoints.readAll(generation);

  // From the rows: entries that are missing or different.
  for await (const rows of tables.rows.pages(EVERY_KEY)) {
    findings.counts.rows += rows.length;
    for (const check of checks) {
      const { index, suspects } = check;
      const expected = rows.flatMap((item) => entriesOf(index.layout, idOf(item), rowOf(item.value)));
      for (let from = 0; from < expected.length; from += ENTRIES_PER_READ) {
        const some = expected.slice(from, from + ENTRIES_PER_READ);
        const areSame = await index.entries.mapEach(
          some.map(({ key }) => key),
          (stored, at) => {
            if (stored) check.found++;
            return isSameData(some[at]?.value, stored);
          },
        );
        const unlike = some.filter((_, at) => !areSame[at]);
        await suspects.add(unlike.map(({ key, value }) => ({ key, id: value.id })));
      }
    }
    await findings.pace();
  }

  // From the entries: those that no row gives.
  for (const { index, found, suspects } of checks) {
    await suspects.settle();
    // If nothing was written meanwhile and every entry has been found, none can be extra.
    const isAllFound = (await index.entries.count(EVERY_KEY)) === found;
    if (isAllFound && isSameData(before, await runtime.checkpoints.readAll(generation))) {
      findings.counts.entries += found;
      continue;
    }
    for await (const entries of index.entries.pages(EVERY_KEY)) {
      findings.counts.entries += entries.length;
      const places = entries.map(({ key, value }) => ({ key, id: String(value.id) }));
      for (let left = places; left.length > 0;) {
        const expected = await expectedAt(tables, index, left);
        await suspects.add(left.filter((_, at) => at < expected.length && !expected[at]));
        left = left.slice(expected.length);
      }
      await findings.pace();
    }
    await suspects.settle();
  }
}

async function judge(
  tables: GenerationTables,
  index: IndexTable,
  places: readonly Place[],
  misnamed: Set<string>,
): Promise<Verdict> {
  const [expected, stored] = await Promise.all([
    expectedAt(tables, index, places),
    index.entries.getLeading(places.map(({ key }) => key)),
  ]);
  const judged = Math.min(expected.length, stored.length);
  const faults = places.slice(0, judged).flatMap((place, at): Fault[] => {
    if (isSameData(expected[at], stored[at])) return [];
    const kind = kindOfDifference(expected[at] !== undefined, stored[at] !== undefined);
    if (kind === 'different' && stored[at]?.id !== place.id) misnamed.add(place.key);
    if (kind === 'extra' && misnamed.has(place.key)) return [];
    return [{ kind, index: index.layout.name, ...place, right: expected[at] ?? null }];
  });
  return { judged, faults };
}

/** For as many of the first places as have rows that fit in memory together. */
async function expectedAt(
  tables: GenerationTables,
  index: IndexTable,
  places: readonly Place[],
): Promise<(Entry | undefined)[]> {
  const ids = [...new Set(places.map(({ id }) => id))];
  const rows = await tables.rows.getLeading(ids.map(encodeText));
  const entries = rows.flatMap((row, at) => entriesOf(index.layout, ids[at] as string, rowOf(row)));
  const covered = rows.length < ids.length ? places.findIndex(({ id }) => id === ids[rows.length]) : places.length;
  const byKey = new Map(entries.map(({ key, value }) => [key, value]));
  return places.slice(0, covered).map(({ key }) => byKey.get(key));
}
