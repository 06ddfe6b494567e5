export type Scalar = null | boolean | number | string | Date;

/** What every store keeps exactly: JSON with finite numbers, plus valid dates. */
export type Data = Scalar | readonly Data[] | Fields;

export type Fields = { readonly [field: string]: Data };

/** `Type` as handlers see it: nothing in it can be assigned to. */
export type Frozen<Type> = unknown extends Type
  ? Type
  : Type extends Scalar | undefined
    ? Type
    : { readonly [Field in keyof Type]: Frozen<Type[Field]> };

export function isScalar(value: unknown): value is Scalar {
  if (value instanceof Date) return !Number.isNaN(value.getTime());
  return typeof value === 'string' || typeof value === 'boolean' || value === null || Number.isFinite(value);
}

/** `Array.isArray` neither narrows read-only arrays nor keeps their elements' type. */
export function isList(value: unknown): value is readonly unknown[] {
  return Array.isArray(value);
}

export function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function listOf<Element>(value: Element | readonly Element[] | undefined): readonly Element[] {
  return value === undefined ? [] : isList(value) ? value : [value];
}

/** Reads a field that a user named, which may be `constructor` or `__proto__`. */
export function fieldOf<Value>(fields: Readonly<Record<string, Value>>, name: string): Value | undefined {
  return Object.hasOwn(fields, name) ? fields[name] : undefined;
}

/** Assigning to `__proto__` would change the prototype instead. */
export function setField<Value>(fields: Record<string, Value>, name: string, value: Value): void {
  if (name !== '__proto__') fields[name] = value;
  else Object.defineProperty(fields, name, { value, enumerable: true, writable: true, configurable: true });
}

/** Equality by value, whatever the order of fields. */
export function isSameData(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (one instanceof Date) return other instanceof Date && one.getTime() === other.getTime();
  if (isList(one)) {
    return isList(other) && one.length === other.length && one.every((item, at) => isSameData(item, other[at]));
  }
  if (!isRecord(one) || !isRecord(other)) return false;
  const names = Object.keys(one);
  return (
    names.length === Object.keys(other).length && names.every((name) => isSameData(one[name], fieldOf(other, name)))
  );
}

/** Names a value's kind for an error message, without giving its content away. */
export function kindOf(value: unknown): string {
  if (value === null || value === undefined || (typeof value === 'number' && !isScalar(value))) return String(value);
  if (value instanceof Date && !isScalar(value)) return 'an invalid Date';
  const kind = isRecord(value) || typeof value !== 'object' ? typeof value : value.constructor.name;
  return `${/^[aeio]/i.test(kind) ? 'an' : 'a'} ${kind}`;
}
