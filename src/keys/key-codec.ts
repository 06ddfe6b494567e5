import { createHash } from 'node:crypto';
import type { Scalar } from '../values/plain-data.js';

// A key is its parts, each written as a tag, a body and a space. Bodies hold nothing at or below a space, so keys
// compare as UTF-8 bytes the way their tuples do. docs/reference/stored-format.md has examples.

/** A text keeps its order up to this many bytes. The rest becomes a hash. */
export const ORDERED_BYTES = 256;

/** A whole key keeps this many bytes, which leaves room for a hash under the stores' limit. */
export const KEPT_KEY_BYTES = 1_750;

/** Above every key: the escaping keeps this character out of them. */
export const AFTER_ALL = '\u{10FFFF}';

const MAX_BYTES_PER_UNIT = 3;
const PLAIN = /^["-\ud7fe]*$/;
const AWKWARD = /[\0-!\ud7ff-\udfff\u{10FFFE}\u{10FFFF}]/gu;

export function encodeKey(...parts: readonly Scalar[]): string {
  return capKey(parts.map(encodePart).join(''));
}

export function encodePart(part: Scalar): string {
  if (typeof part === 'string') return `'${encodeText(part)} `;
  if (typeof part === 'number') return `#${encodeNumber(part)} `;
  if (part instanceof Date) return `%${encodeDate(part)} `;
  return `!${part ?? ''} `;
}

/** How the part of every text that starts with `prefix` begins. */
export function encodePrefix(prefix: string): string {
  return `'${encodeText(prefix)}`;
}

/** A text as a key of its own. Most ids come out unchanged. */
export function encodeText(text: string): string {
  const kept = keepBytes(text, ORDERED_BYTES);
  const escaped = PLAIN.test(kept) ? kept : kept.replace(AWKWARD, escapeCharacter);
  return kept.length === text.length ? escaped : `${escaped}#${digest(text)}`;
}

export function capKey(key: string): string {
  const kept = keepBytes(key, KEPT_KEY_BYTES);
  return kept.length === key.length ? key : `${kept}#${digest(key)}`;
}

/** The shortest run of whole characters that covers the first `bytes` bytes. */
export function keepBytes(text: string, bytes: number): string {
  if (text.length * MAX_BYTES_PER_UNIT <= bytes) return text;
  const { read, written } = new TextEncoder().encodeInto(text, new Uint8Array(bytes));
  if (written === bytes || read === text.length) return text.slice(0, read);
  const [straddling = ''] = text.slice(read, read + 2);
  return text.slice(0, read) + straddling;
}

export function digest(text: string): string {
  // As UTF-8, all lone surrogates would hash alike.
  return createHash('sha256').update(text, 'utf16le').digest('hex').slice(0, 32);
}

/** Each escape starts with a neighbour of the character that it stands for, and so sorts in its place. */
function escapeCharacter(character: string): string {
  if (character === ' ') return '!_';
  if (character === '!') return '!~';
  const code = character.codePointAt(0) ?? 0;
  const neighbour = code < 0x20 ? '!' : code <= 0xdfff ? '\ud7ff' : '\u{10FFFE}';
  return neighbour + code.toString(16).padStart(2, '0');
}

/** Sign (m, o or p), exponent, digits. Below zero a greater magnitude must sort first, so both are inverted. */
function encodeNumber(number: number): string {
  if (number === 0) return 'o';
  const [mantissa = '', exponent] = Math.abs(number).toExponential().split('e');
  if (number > 0) return `p${500 + Number(exponent)}:${mantissa}`;
  return `m${500 - Number(exponent)}:${mantissa.replace('.', '').replace(/\d/g, (digit) => String(9 - Number(digit)))}~`;
}

/** ISO text sorts by itself only for the years 0 to 9999. */
function encodeDate(date: Date): string {
  const text = date.toISOString();
  if (text.startsWith('-')) return `-${String(date.getTime() + 8.64e15).padStart(16, '0')}`;
  return text.startsWith('+') ? `~${text}` : text;
}
