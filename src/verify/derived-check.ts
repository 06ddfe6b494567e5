import type { Checkpoints } from '../consumers/checkpoints.js';
import type { Leases } from '../consumers/leases.js';
import { encodeText } from '../keys/key-codec.js';
import { EVERY_KEY } from '../keys/key-range.js';
import type { Projection } from '../projections/define-projection.js';
import { EntryTable } from '../projections/entry-table.js';
import { idOf, rowOf } from '../projections/row-state.js';
import type { Item } from '../store/store.js';
import { keysOf } from '../store/table-reader.js';
import type { Catalog } from '../tables/catalog.js';
import { partitionsOf, type Generation } from '../tables/generation.js';
import type { GenerationTables, StoredDerived } from '../tables/generation-tables.js';
import { isSameData, type Fields } from '../values/plain-data.js';
import { kindOfDifference, nameInReport, type Findings } from './findings.js';
import { SecondLook, type Comparison, type Fault, type Place } from './second-look.js';
import type { TotalsCheck } from './totals-check.js';

const ITEMS_PER_READ = 2_000;

/** Checks that each derived table holds exactly the items of the stored rows. */
export class DerivedCheck {
  constructor(
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
    private readonly totals: TotalsCheck,
  ) {}

  async run(projection: Projection, generation: Generation, findings: Findings): Promise<void> {
    const { derived } = this.catalog.tablesOf(generation);
    await this.checkEntries(generation, derived.filter(hasEntries), findings);
    const others = derived.filter((stored) => !hasEntries(stored));
    if (others.length > 0) await this.totals.run(projection, generation, others, findings);
  }

  private async checkEntries(
    generation: Generation,
    checked: readonly StoredDerived<EntryTable>[],
    findings: Findings,
  ): Promise<void> {
    const [tables, partitions] = [this.catalog.tablesOf(generation), partitionsOf(generation)];
    const checks = checked.map((stored) => {
      const comparison = comparisonOf(tables, stored);
      return {
        ...stored,
        found: 0,
        look: new SecondLook(this.checkpoints, this.leases, partitions, findings, comparison),
      };
    });
    const [pace, before] = [findings.startPace(), await this.checkpoints.readAll(partitions)];

    // From the rows: items that are missing or different.
    for await (const rows of tables.rows.inChunks(EVERY_KEY)) {
      findings.counts.rows += rows.length;
      for (const check of checks) {
        const expected = rows.flatMap((row) => check.derived.itemsOf(idOf(row), rowOf(row.value)));
        for (let from = 0; from < expected.length; from += ITEMS_PER_READ) {
          const some = expected.slice(from, from + ITEMS_PER_READ);
          const isSame = (stored: Fields | undefined, at: number): boolean => {
            if (stored) check.found++;
            return isSameData(some[at]?.value, stored);
          };
          const areSame = await check.reader.mapEach(keysOf(some), isSame);
          await check.look.add(placesOf(some).filter((_, at) => !areSame[at]));
        }
      }
      await pace();
    }

    // From the items: those that no row gives.
    for (const check of checks) {
      await check.look.flush();
      // If nothing was written meanwhile and every item has been found, none can be extra.
      const isAllFound = (await check.reader.count(EVERY_KEY)) === check.found;
      if (isAllFound && isSameData(before, await this.checkpoints.readAll(partitions))) {
        findings.counts.entries += check.found;
        continue;
      }
      for await (const items of check.reader.inChunks(EVERY_KEY)) {
        findings.counts.entries += items.length;
        for (let left = placesOf(items); left.length > 0;) {
          const expected = await expectedAt(tables, check.derived, left);
          await check.look.add(left.filter((_, at) => at < expected.length && !expected[at]));
          left = left.slice(expected.length);
        }
        await pace();
      }
      await check.look.flush();
    }
  }
}

function comparisonOf(tables: GenerationTables, { record, derived, reader }: StoredDerived<EntryTable>): Comparison {
  // An item that names the wrong row is seen from both sides, and is one difference.
  const misnamed = new Set<string>();
  const compare: Comparison['compare'] = async (places) => {
    const [expected, stored] = await Promise.all([
      expectedAt(tables, derived, places),
      reader.getLeading(keysOf(places)),
    ]);
    const count = Math.min(expected.length, stored.length);
    const faults = places.slice(0, count).flatMap((place, at): Fault[] => {
      const [right, found] = [expected[at], stored[at]];
      if (isSameData(right, found)) return [];
      if (right && found && rowIdOf(found) !== place.id) misnamed.add(place.key);
      if (!right && misnamed.has(place.key)) return [];
      return [
        { kind: kindOfDifference(!!right, !!found), index: nameInReport(record), ...place, right: right ?? null },
      ];
    });
    return { count, faults };
  };
  return { table: reader.table, compare };
}

/** For as many of the first places as have rows that fit in memory together. */
async function expectedAt(
  tables: GenerationTables,
  derived: EntryTable,
  places: readonly Place[],
): Promise<(Fields | undefined)[]> {
  const ids = [...new Set(places.map(({ id }) => id))];
  const rows = await tables.rows.getLeading(ids.map(encodeText));
  const items = rows.flatMap((row, at) => derived.itemsOf(ids[at] as string, rowOf(row)));
  const covered = rows.length < ids.length ? places.findIndex(({ id }) => id === ids[rows.length]) : places.length;
  const byKey = new Map(items.map(({ key, value }) => [key, value]));
  return places.slice(0, covered).map(({ key }) => byKey.get(key));
}

function hasEntries(stored: StoredDerived): stored is StoredDerived<EntryTable> {
  return stored.derived instanceof EntryTable;
}

function placesOf(items: readonly Item[]): Place[] {
  return items.map(({ key, value }) => ({ key, id: rowIdOf(value) }));
}

/** Someone may have edited the item by hand. */
function rowIdOf(value: Fields): string {
  return String((value as { readonly id: string }).id);
}
