import { z } from 'zod';
import { IndexTableError } from '../../errors.js';
import { aName, aText, checkOptions, checkValue, optionsOf } from '../../schemas/check-options.js';
import { fieldOf, isList, isRecord, kindOf, setField, type Data, type Fields } from '../../values/plain-data.js';
import { RowPath } from '../paths/row-path.js';
import { RowShape } from '../paths/row-shape.js';
import type { RowRules } from '../row-rules.js';
import type { JoinOptions } from './join-types.js';

/** Gives the copied fields of the other projection's row. */
export type FindCopy = (id: string) => Fields | null;

const expected = optionsOf({
  from: z.custom((from) => isRecord(from) && 'fingerprint' in from).describe('what defineProjection gives'),
  by: aText,
  copy: z.array(aText).describe('a list of fields'),
});

/** Puts fields of another projection's row beside the field that has its id. */
export class Join {
  readonly from: RowRules;
  readonly by: string;
  readonly copy: readonly string[];
  private readonly path: RowPath;
  private readonly steps: readonly string[];

  constructor(
    owner: string,
    readonly name: string,
    options: JoinOptions,
    shape: RowShape,
  ) {
    checkValue(owner, 'name', name, aName);
    checkOptions(owner, options, expected);
    [this.from, this.by, this.copy] = [options.from as unknown as RowRules, options.by, options.copy.toSorted()];
    [this.path, this.steps] = [new RowPath(this.by), this.by.split('.')];
    shape.checkType(owner, this.by, ['string', 'number']);
    new RowShape(this.from.ownSchema()).checkFields(`${owner}, copy`, this.copy);
    if (this.from.onError !== 'park') return;
    const problem = `"${this.from.name}" parks events, so its rows depend on when they are retried. Join one that halts`;
    throw new IndexTableError('invalid-definition', `${owner}: ${problem}`);
  }

  /** The rows of the other projection that a row names. */
  idsIn(row: Fields): string[] {
    return idsAt(this.path, row);
  }

  /** Whether a path may lead to something that it puts in the row. */
  isOn(path: string): boolean {
    return path.split('.').includes(this.name);
  }

  /** What it takes from a row of the other projection. */
  copyOf(source: Fields | null): Fields | null {
    if (!source) return null;
    const copy: Record<string, Data> = {};
    for (const field of this.copy) if (Object.hasOwn(source, field)) setField(copy, field, source[field] as Data);
    return Object.freeze(copy);
  }

  /** The row with the copies in place. */
  addTo(row: Fields, find: FindCopy): Fields {
    const copyFor = (id: Data | undefined): Fields | null => (isId(id) ? find(String(id)) : null);
    return this.rewrite(row, (holder, field) => {
      const id = fieldOf(holder, field);
      return withField(holder, this.name, isList(id) ? Object.freeze(id.map(copyFor)) : copyFor(id));
    });
  }

  /** The row as handlers see it. It is the same object, if it has no copies. */
  removeFrom(row: Fields): Fields {
    return this.rewrite(row, (holder) => (Object.hasOwn(holder, this.name) ? withField(holder, this.name) : holder));
  }

  /** Changes each object that has, or could have, the `by` field. */
  private rewrite(row: Fields, change: (holder: Fields, field: string) => Fields): Fields {
    const { steps } = this;
    if (steps.length === 1 || Object.hasOwn(row, this.by)) return change(row, this.by);
    const descend = (value: Data, depth: number): Data => {
      const step = steps[depth] as string;
      if (!isRecord(value)) return value;
      if (depth === steps.length - 1) return change(value, step);
      const part = fieldOf(value, step) ?? null;
      const changed = isList(part) ? part.map((element) => descend(element, depth + 1)) : descend(part, depth + 1);
      const isSame = isList(part) ? part.every((element, at) => element === (changed as Data[])[at]) : changed === part;
      return isSame ? value : withField(value, step, Object.freeze(changed));
    };
    return descend(row, 0) as Fields;
  }
}

/** The distinct ids at a path. With `isStrict` it throws for a value that is no id, and otherwise skips that. */
export function idsAt(by: RowPath, row: Fields, isStrict = false): string[] {
  const only = by.onlyValueIn(row);
  if (only === null || isId(only)) return only === null ? [] : [String(only)];
  const ids = new Set<string>();
  by.forEachIn(row, new Map(), (id) => {
    if (isId(id)) ids.add(String(id));
    else if (isStrict && id !== null)
      throw new TypeError(`"${by.text}" holds ${kindOf(id)}, which is no id to join by`);
  });
  return [...ids];
}

function isId(value: Data | undefined): value is string | number {
  return typeof value === 'string' || typeof value === 'number';
}

/** A read-only copy with one field changed or, without a value, left out. */
function withField(fields: Fields, name: string, value?: Data): Fields {
  const changed: Record<string, Data> = {};
  for (const field in fields) if (field !== name) setField(changed, field, fields[field] as Data);
  if (value !== undefined) changed[name] = value;
  return Object.freeze(changed);
}
