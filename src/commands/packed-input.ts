import { IndexTableError, messageOf } from '../errors.js';
import { checkEventSize } from '../events/to-json.js';
import { Freezer } from '../values/freeze.js';
import type { Fields } from '../values/plain-data.js';
import { fromText, toText } from '../values/value-text.js';

/** A command's input as text that gives it back exactly, dates included. */
export function packInput(command: string, input: unknown): string {
  try {
    const text = toText(new Freezer().copy({ input }) as Fields);
    checkEventSize('it', JSON.stringify(text));
    return text;
  } catch (cause) {
    const code = cause instanceof IndexTableError ? cause.code : 'invalid-input';
    throw new IndexTableError(code, `Invalid input for ${command}: ${messageOf(cause)}`, { cause });
  }
}

export function unpackInput(text: string): unknown {
  return fromText(text).input;
}
