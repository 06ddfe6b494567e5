import { IndexTableError } from '../errors.js';
import { limits } from '../limits.js';
import { INTERNAL } from '../log/event-log.js';
import { kindOf } from '../values/plain-data.js';

export function isInternal(name: string): boolean {
  return name.startsWith(INTERNAL);
}

/** EventStoreDB keeps `$` for itself, and a log must be able to move there. */
export function isReserved(name: string): boolean {
  return name.startsWith('$') || isInternal(name);
}

/** An id that a user's function gave, as text. */
export function toId(id: unknown): string {
  const text = Number.isFinite(id) ? String(id) : id;
  if (typeof text !== 'string') {
    throw new IndexTableError('invalid-input', `An id must be a string or a number, not ${kindOf(id)}`);
  }
  if (text.length > limits.nameLength) {
    throw new IndexTableError('too-large', `An id may have at most ${limits.nameLength} characters`);
  }
  return text;
}

/** Checks the name of a stream or an event type that is about to be written. */
export function checkName(kind: 'stream' | 'type', name: unknown): asserts name is string {
  if (typeof name !== 'string' || name === '' || !name.isWellFormed()) {
    throw new IndexTableError('invalid-input', `"${kind}" must be well-formed text, and not empty`);
  }
  if (name.length > limits.nameLength) {
    throw new IndexTableError('too-large', `"${kind}" may have at most ${limits.nameLength} characters`);
  }
  if (isReserved(name)) throw new IndexTableError('invalid-input', `"${kind}" may not start with $ or ${INTERNAL}`);
}
