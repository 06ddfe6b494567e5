import { IndexTableError } from '../errors.js';
import { limits } from '../limits.js';
import { isList, isRecord, isScalar, kindOf, setField, type Data } from './plain-data.js';

/** `Object.freeze` does not stop a date's setters. */
class FrozenDate extends Date {}
for (const setter of Object.getOwnPropertyNames(Date.prototype).filter((name) => name.startsWith('set'))) {
  Object.defineProperty(FrozenDate.prototype, setter, {
    value: (): never => {
      throw new TypeError(`Cannot call ${setter} on a read-only Date`);
    },
  });
}
// Date libraries copy a date through its constructor, and then change the copy.
FrozenDate.prototype.constructor = Date;

/** Makes freshly parsed JSON read-only where it stands. */
export function freezeJson<Value>(value: Value): Value {
  if (typeof value !== 'object' || value === null) return value;
  for (const part of Object.values(value)) freezeJson(part);
  return Object.freeze(value);
}

/** Far beyond real data, and short of the stack's end. A value that holds itself gets there too. */
const DEEPEST_COPY = 1_000;

/**
 * A copy that can be changed. Instances of classes are kept as they are.
 * In a sandbox such as Jest's, `structuredClone` gives dates that are not its `Date`s.
 */
export function thaw<Value>(value: Value, depth = 0): Value {
  if (typeof value !== 'object' || value === null) return value;
  if (depth > DEEPEST_COPY) throw new IndexTableError('too-large', `it nests deeper than ${limits.nesting}`);
  if (isList(value)) return value.map((element) => thaw(element, depth + 1)) as Value;
  if (value instanceof Date) return new Date(value.getTime()) as Value;
  if (value instanceof Uint8Array) return Uint8Array.prototype.slice.call(value) as Value;
  if (!isRecord(value)) return value;
  const copy: Record<string, unknown> = {};
  for (const name of Object.keys(value)) setField(copy, name, thaw(value[name], depth + 1));
  return copy as Value;
}

const BYTES_PER_VALUE = 8;

/** Makes deeply read-only copies, in the form that a store would give back, and counts their size. */
export class Freezer {
  bytes = 0;

  /** With `reuse`, parts that an earlier copy made are kept as they are, and not counted. */
  constructor(private readonly reuse?: WeakSet<object>) {}

  copy(value: unknown, depth = 0): Data {
    this.bytes += typeof value === 'string' ? value.length + 2 : BYTES_PER_VALUE;
    if (typeof value === 'string' || value instanceof FrozenDate) return value;
    if (isScalar(value)) return value instanceof Date ? new FrozenDate(value.getTime()) : value === 0 ? 0 : value;
    if (this.reuse?.has(value as object)) return value as Data;
    if (depth >= limits.nesting) throw new IndexTableError('too-large', `it nests deeper than ${limits.nesting}`);
    const copy = Object.freeze(
      isList(value) ? Array.from(value, (item) => this.copy(item ?? null, depth + 1)) : this.copyFields(value, depth),
    );
    this.reuse?.add(copy);
    return copy;
  }

  /** Like `copy`, but an object that nobody else holds is made read-only where it stands. */
  adopt(fields: Record<string, unknown>): Data {
    if (Object.getPrototypeOf(fields) !== Object.prototype || !Object.isExtensible(fields)) return this.copy(fields);
    this.bytes += BYTES_PER_VALUE;
    for (const name in fields) {
      const field = fields[name];
      const kept = field === undefined ? undefined : this.copyField(name, field, 0);
      if (kept === undefined) delete fields[name];
      else if (!Object.is(kept, field)) setField(fields, name, kept);
    }
    return Object.freeze(fields) as Data;
  }

  private copyField(name: string, field: unknown, depth: number): Data {
    this.bytes += name.length + 4;
    return this.copy(field, depth + 1);
  }

  private copyFields(value: unknown, depth: number): Record<string, Data> {
    if (!isRecord(value)) throw new TypeError(`it holds ${kindOf(value)}, but only JSON values and dates can be kept`);
    const fields: Record<string, Data> = {};
    for (const name of Object.keys(value)) {
      const field = value[name];
      if (field !== undefined) setField(fields, name, this.copyField(name, field, depth));
    }
    return fields;
  }
}

/** Roughly a value's size. */
export function bytesOf(value: Data): number {
  const freezer = new Freezer();
  freezer.copy(value);
  return freezer.bytes;
}
