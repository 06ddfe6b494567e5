import { IndexTableError } from '../errors.js';
import { limits } from '../limits.js';
import { isList, isRecord, isScalar, kindOf } from '../values/plain-data.js';

/** JSON text, refusing what `JSON.stringify` would silently turn into something else. */
export function toJson(what: string, value: unknown): string {
  checkJson(what, value, 0);
  return JSON.stringify(value ?? null);
}

export function checkEventSize(what: string, data: string, metadata = ''): number {
  const bytes = Buffer.byteLength(data) + Buffer.byteLength(metadata);
  if (bytes > limits.eventBytes) {
    throw new IndexTableError('too-large', `${what} has ${bytes} bytes, and the limit is ${limits.eventBytes}`);
  }
  return bytes;
}

export function checkJson(what: string, value: unknown, depth: number): void {
  if (value === undefined || isScalar(value)) return;
  if (depth >= limits.nesting) throw new IndexTableError('too-large', `${what} nests deeper than ${limits.nesting}`);
  if (isList(value) || isRecord(value)) {
    for (const part of Object.values(value)) checkJson(what, part, depth + 1);
  } else if (hasOwnJson(value)) {
    checkJson(what, value.toJSON(), depth + 1);
  } else {
    throw new IndexTableError('invalid-input', `${what} holds ${kindOf(value)}, which JSON cannot keep`);
  }
}

/** A date that gets this far is invalid, and would give null. */
function hasOwnJson(value: unknown): value is { toJSON(): unknown } {
  return !(value instanceof Date) && typeof (value as { toJSON?: unknown }).toJSON === 'function';
}
