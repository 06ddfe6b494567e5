import { IndexTableError } from '../../errors.js';
import { limits } from '../../limits.js';
import { isSameData, isScalar, kindOf, type Data, type Fields, type Scalar } from '../../values/plain-data.js';
import { filterOf, type Condition, type Filter } from './conditions.js';
import { RowPath, type Computed, type Picks } from './row-path.js';

/** A value for each path, and where in the row's arrays it was found. Both lists are used again for the next call. */
export type OnCombination = (values: readonly Scalar[], places: readonly string[]) => void;

const NO_PLACES: readonly string[] = [];

/**
 * The ways to give each of some paths one of its values in a row, such that some conditions hold. Paths through the
 * same array stay on the same element. A key without a value gives no combination, and any other path gives null.
 */
export class Combinations {
  private readonly paths: readonly RowPath[];
  /** Those that may go through an array of one of the paths, and so are put to each combination. */
  private readonly picking: readonly Filter[];
  private readonly others: readonly Filter[];

  constructor(
    /** Names the table in a message. */
    private readonly owner: string,
    private readonly keys: readonly string[],
    further: readonly RowPath[],
    conditions: readonly Condition[],
    computed: Computed,
  ) {
    this.paths = [...keys.map((key) => new RowPath(key, computed)), ...further];
    const filters = conditions.map((condition) => filterOf(condition, computed));
    this.picking = filters.filter(({ path }) => this.paths.some(({ first }) => first === path.first));
    this.others = filters.filter((filter) => !this.picking.includes(filter));
  }

  /** With `isStrict` it throws for a value that no key can hold, or too many combinations. Otherwise it skips those. */
  forEach(row: Fields, visit: OnCombination, isStrict = false): void {
    if (!allHold(this.others, row)) return;
    const values: Scalar[] = [];
    for (const path of this.paths) {
      const value = path.onlyValueIn(row);
      if (value === undefined) return this.search(row, visit, isStrict);
      if (value === null && values.length < this.keys.length) return;
      values.push(value);
    }
    if (allHold(this.picking, row)) visit(values, NO_PLACES);
  }

  /** At most how many there are. Throws as a strict `forEach` does. */
  count(row: Fields): number {
    for (const path of this.paths) if (path.onlyValueIn(row) === undefined) return this.countEach(row);
    return 1;
  }

  /** Whether two versions of a row surely have the same combinations. */
  areSame(before: Fields, after: Fields): boolean {
    for (const path of this.paths) if (!isSameData(path.startIn(before), path.startIn(after))) return false;
    for (const { path } of this.picking) if (!isSameData(path.startIn(before), path.startIn(after))) return false;
    return this.others.length === 0 || allHold(this.others, before) === allHold(this.others, after);
  }

  private countEach(row: Fields): number {
    let count = 0;
    this.forEach(row, () => count++, true);
    return count;
  }

  private search(row: Fields, visit: OnCombination, isStrict: boolean): void {
    const [values, places, picks]: [Scalar[], string[], Picks] = [[], [], new Map<never, never>()];
    let steps = 0;
    const choose = (at: number): void => {
      const path = this.paths[at];
      if (!path) return void (allHold(this.picking, row, picks) && visit(values, places));
      const isKey = at < this.keys.length;
      let hasValue = false;
      const take = (value: Data, place: string, isElement: boolean): void => {
        if (++steps > limits.combinationsPerRow) throw new TooManyCombinations(this.owner);
        if (value === null && (isKey || isElement)) return;
        if (isScalar(value)) {
          [values[at], places[at], hasValue] = [value, place, true];
          choose(at + 1);
        } else if (isStrict) {
          throw new TypeError(`"${path.text}" holds ${kindOf(value)}, which ${this.owner} cannot use in a key`);
        }
      };
      path.forEachIn(row, picks, take, !isKey);
      if (!hasValue && !isKey) take(null, '', false);
    };
    try {
      choose(0);
    } catch (error) {
      if (isStrict || !(error instanceof TooManyCombinations)) throw error;
    }
  }
}

class TooManyCombinations extends IndexTableError {
  constructor(owner: string) {
    super('too-large', `the row's arrays combine in more than ${limits.combinationsPerRow} ways in ${owner}`);
  }
}

function allHold(filters: readonly Filter[], row: Fields, picks?: Picks): boolean {
  for (const { holds } of filters) if (!holds(row, picks)) return false;
  return true;
}
