import { fieldOf, isList, isRecord, isScalar, type Data, type Fields, type Scalar } from '../../values/plain-data.js';

/** Gives a computed field's value for a row. */
export type Compute = (row: Fields) => Data;

/** The functions of a projection's computed fields, by name. */
export type Computed = ReadonlyMap<string, Compute>;

export const NOTHING_COMPUTED: Computed = new Map();

/** The element that is being looked at in each array, by the path to that array. It keeps paths paired. */
export type Picks = Map<string, number>;

/** `place` tells the elements of arrays apart. `isElement` is set where the path ends in an array. */
export type Visit = (value: Data, place: string, isElement: boolean) => void;

/** A field, a computed field, or steps such as `lines.sellerId`, which give a value for each element of an array. */
export class RowPath {
  /** The top-level field that it starts in. */
  readonly first: string;
  private readonly steps: readonly string[];
  private readonly arrayNames: readonly string[];
  private readonly compute: Compute | undefined;

  /** With `alias`, an array at the path's end is not paired with the same one in another path. */
  constructor(
    readonly text: string,
    computed: Computed = NOTHING_COMPUTED,
    alias = text,
  ) {
    this.steps = text.split('.');
    this.first = this.steps[0] ?? text;
    this.arrayNames = this.steps.map((_, at) => this.steps.slice(0, at + 1).join('.')).with(-1, alias);
    this.compute = computed.get(text);
  }

  /** Its one value, or `null` for none. Nothing, if it meets an array or ends in an object. */
  onlyValueIn(row: Fields): Scalar | undefined {
    let value = this.startIn(row);
    if (this.steps.length === 1) return isScalar(value) ? value : undefined;
    for (let at = this.depthIn(row) + 1; at < this.steps.length; at++) {
      if (isList(value)) return undefined;
      value = stepInto(value, this.steps[at] as string);
    }
    return isScalar(value) ? value : undefined;
  }

  /**
   * Visits each value, with `picks` naming its elements meanwhile. In an array that has a pick, only that element.
   * With `orNull`, an array without values gives null, so that the element which holds it is still visited.
   */
  forEachIn(row: Fields, picks: Picks, visit: Visit, orNull = false): void {
    const descend = (value: Data, depth: number, place: string, isElement: boolean): void => {
      if (isList(value) && !isElement) {
        if (orNull && value.every((element) => element === null)) return visit(null, place, false);
        const name = this.arrayNames[depth] as string;
        const picked = picks.get(name);
        for (let at = picked ?? 0; at <= (picked ?? value.length - 1); at++) {
          picks.set(name, at);
          descend(value[at] ?? null, depth, `${place}/${at}`, true);
        }
        if (picked === undefined) picks.delete(name);
      } else if (depth === this.steps.length - 1) visit(value, place, isElement);
      else descend(stepInto(value, this.steps[depth + 1] as string), depth + 1, place, false);
    };
    descend(this.startIn(row), this.depthIn(row), '', false);
  }

  /** The top-level value that all its values come from. */
  startIn(row: Fields): Data {
    if (this.compute) return this.compute(row);
    return fieldOf(row, this.depthIn(row) === 0 ? this.first : this.text) ?? null;
  }

  isTopLevelIn(row: Fields): boolean {
    return this.depthIn(row) === this.steps.length - 1;
  }

  /** A top-level field whose own name has dots stands for all the steps. */
  private depthIn(row: Fields): number {
    return this.steps.length > 1 && Object.hasOwn(row, this.text) ? this.steps.length - 1 : 0;
  }
}

function stepInto(value: Data, step: string): Data {
  return isRecord(value) ? (fieldOf(value, step) ?? null) : null;
}
