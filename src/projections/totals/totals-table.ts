import { bucketOf } from '../../keys/bucket.js';
import { capKey } from '../../keys/key-codec.js';
import { limits } from '../../limits.js';
import { kindOf, type Fields, type Scalar } from '../../values/plain-data.js';
import { emptyDiff, type DerivedTable, type Diff, type Draft, type ReadItems, type Weight } from '../derived-table.js';
import { encodeParts, keyOf, nameRanges } from '../indexes/index-table.js';
import { Combinations } from '../paths/combinations.js';
import { RowPath, type Computed } from '../paths/row-path.js';
import { Tally, tallyKeyOf } from './tally.js';
import type { TotalsLayout } from './totals-definition.js';

/** Stands for the table in the names of changes, as an index may have the same name. */
export function totalsNamed(name: string): string {
  return `${name}.totals`;
}

/** A count and sums for each key. Each partition keeps a tally of its own, and a reader adds those up. */
export class TotalsTable implements DerivedTable {
  readonly name: string;
  readonly traits = { spread: 'range', reversed: 'often' } as const;
  private readonly combinations: Combinations;

  constructor(
    readonly layout: TotalsLayout,
    computed: Computed,
    private readonly partitions: number,
  ) {
    const { name, key, sum, where } = layout;
    const summed = sum.map((path) => new RowPath(path, computed));
    this.name = name;
    this.combinations = new Combinations(`totals "${name}"`, key, summed, where, computed);
  }

  weigh(weight: Weight, row: Fields): void {
    const { name, key, sum } = this.layout;
    let count = 0;
    const check = (values: readonly Scalar[]): void => {
      count++;
      for (let at = 0; at < sum.length; at++) {
        const amount = values[key.length + at];
        if (amount === null || typeof amount === 'number') continue;
        throw new TypeError(`"${sum[at]}" holds ${kindOf(amount)}, which totals "${name}" cannot add`);
      }
    };
    this.combinations.forEach(row, check, true);
    // Many elements may add to few groups, so near the limit an upper bound will not do.
    weight.items += count > limits.entriesPerRow / 100 ? this.groupsOf(row).size : count;
  }

  areSame(before: Fields, after: Fields): boolean {
    return this.combinations.areSame(before, after);
  }

  draft(): Draft {
    const tallies = new Map<string, Tally>();
    return {
      get size() {
        return tallies.size;
      },
      change: (id, before, after) => {
        if (before && after && this.areSame(before, after)) return;
        const partition = bucketOf(id, this.partitions);
        if (before) this.tally(tallies, partition, before, -1);
        if (after) this.tally(tallies, partition, after, 1);
      },
      toDiff: (read) => toDiff(tallies, read),
    };
  }

  nameChanges(names: Set<string>, before: Fields | null, after: Fields | null): void {
    if (before && after && this.areSame(before, after)) return;
    for (const row of [before, after]) {
      for (const group of row ? this.groupsOf(row) : []) {
        nameRanges(names, totalsNamed(this.name), group, this.layout.key.length);
      }
    }
  }

  /** A row counts once in each of its groups, and so does each element that it adds there. */
  private tally(tallies: Map<string, Tally>, partition: number, row: Fields, sign: 1 | -1): void {
    const { key, sum } = this.layout;
    let seen: Set<string> | undefined;
    const isNew = (mark: string): boolean => (seen ??= new Set()).size < seen.add(mark).size;
    this.combinations.forEach(row, (values, places) => {
      const stored = tallyKeyOf(this.groupOf(values), partition);
      let tally = tallies.get(stored);
      if (!tally) tallies.set(stored, (tally = new Tally(keyOf(values, key.length), sum.length)));
      const isOnly = places.length === 0;
      if (isOnly || isNew(stored)) tally.count += sign;
      tally.sums.forEach((total, at) => {
        const amount = values[key.length + at];
        if (typeof amount !== 'number') return;
        if (isOnly || isNew(`${stored} ${at}${places[key.length + at]}`)) total.add(sign * amount);
      });
    });
  }

  private groupsOf(row: Fields): Set<string> {
    const groups = new Set<string>();
    this.combinations.forEach(row, (values) => groups.add(this.groupOf(values)));
    return groups;
  }

  private groupOf(values: readonly Scalar[]): string {
    return capKey(encodeParts({}, values.slice(0, this.layout.key.length)));
  }
}

async function toDiff(tallies: ReadonlyMap<string, Tally>, read: ReadItems): Promise<Diff> {
  const diff = emptyDiff();
  const changed = [...tallies].filter(([, tally]) => !tally.isZero);
  const stored = await read(changed.map(([key]) => key));
  changed.forEach(([key, tally], at) => {
    const before = stored[at];
    if (before) tally.addStored(before);
    if (tally.count > 0) (before ? diff.updates : diff.inserts).push({ key, value: tally.toStored() });
    else if (before) diff.deletes.push(key);
  });
  return diff;
}
