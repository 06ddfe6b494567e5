import { messageOf } from '../errors.js';
import { encodeText } from '../keys/key-codec.js';
import { aFunction, aName, checkValue } from '../schemas/check-options.js';
import type { Item } from '../store/store.js';
import { Freezer } from '../values/freeze.js';
import { isList, isScalar, kindOf, type Data, type Fields } from '../values/plain-data.js';
import { EntryTable } from './entry-table.js';

const LONGEST_MESSAGE = 500;

interface Outcome {
  readonly value: Data;
  readonly error?: string;
}

/** A row for which a computed field has failed. */
export type ComputeFailure = { readonly id: string; readonly error: string };

/** A function of the joined row. Where it throws, or gives what no key can hold, it counts as null. */
export class ComputedField {
  /** A row is asked for the same value many times in turn, by itself or with the version before it. */
  private recent: readonly (readonly [Fields, Outcome])[] = [];

  constructor(
    owner: string,
    readonly name: string,
    readonly source: (row: Fields) => unknown,
  ) {
    checkValue(`${owner}, computed field "${name}"`, 'name', name, aName);
    checkValue(owner, name, source, aFunction);
  }

  readonly valueIn = (row: Fields): Data => this.outcomeFor(row).value;

  outcomeFor(row: Fields): Outcome {
    for (const [known, outcome] of this.recent) if (known === row) return outcome;
    const outcome = this.run(row);
    this.recent = [[row, outcome], ...this.recent.slice(0, 1)];
    return outcome;
  }

  private run(row: Fields): Outcome {
    try {
      // A function that changes its row must fail for a row from the store as it does for a handler's.
      const value = this.source(Object.isFrozen(row) ? row : (new Freezer().copy(row) as Fields)) ?? null;
      // Nothing else will ever wait for it, and its failure would end the process.
      if (value instanceof Promise) value.catch(() => undefined);
      if (isScalar(value)) return { value };
      const values = isList(value) ? Array.from(value, (element) => element ?? null) : [value];
      if (values.every(isScalar)) return { value: values };
      const unfit = kindOf(values.find((element) => !isScalar(element)));
      throw new TypeError(`it gave ${unfit}, not a string, number, boolean or date`);
    } catch (error) {
      return { value: null, error: messageOf(error).slice(0, LONGEST_MESSAGE) };
    }
  }
}

/** The rows for which a computed field fails. As a derived table, it is exact and empties itself as rows are mended. */
export class FailureTable extends EntryTable {
  override readonly traits = { spread: 'none' } as const;

  constructor(
    readonly name: string,
    private readonly field: ComputedField | undefined,
  ) {
    super();
  }

  weigh(): void {}

  itemsOf(id: string, row: Fields | null): Item<ComputeFailure>[] {
    const error = row ? this.field?.outcomeFor(row).error : undefined;
    return error === undefined ? [] : [{ key: encodeText(id), value: { id, error } }];
  }

  areSame(before: Fields, after: Fields): boolean {
    return before === after;
  }
}
