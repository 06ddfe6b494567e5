import { compareNumber, isInteger } from 'lossless-json';

const LARGEST_EXACT = 2 ** 53;
const SEARCHED_DEPTH = 64;
/** An escape, a quote or a number. Matching whole strings instead would overflow the stack on a long one. */
const TOKEN = /\\.|"|-?\d[\d.eE+-]*/g;

/** A cheap test of parsed JSON, which spares nearly every event a look at its text. */
export function mayHoldLargeNumber(value: unknown, depth = 0): boolean {
  if (typeof value === 'number') return Math.abs(value) >= LARGEST_EXACT;
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return false;
  if (depth > SEARCHED_DEPTH) return true;
  if (Array.isArray(value)) return value.some((item) => mayHoldLargeNumber(item, depth + 1));
  for (const key in value) if (mayHoldLargeNumber((value as Record<string, unknown>)[key], depth + 1)) return true;
  return false;
}

export function holdsLargeNumber(json: string): boolean {
  return quoteLargeNumbers(json).length > json.length;
}

/** Turns each number beyond 2^53 into a string of its digits. The JSON must be valid. */
export function quoteLargeNumbers(json: string): string {
  let isInString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    return !isInString && token !== '"' && isLarge(token) ? `"${token}"` : token;
  });
}

function isLarge(digits: string): boolean {
  const number = Number(digits);
  if (Math.abs(number) < LARGEST_EXACT) return false;
  // Even one that a double happens to hold, so that a field of 64-bit ids arrives in one form.
  if (isInteger(digits)) return digits.replace('-', '') !== String(LARGEST_EXACT);
  // A double as programs print it, such as 6.02e23, loses nothing.
  return !Number.isFinite(number) || compareNumber(digits, String(number)) !== 0;
}
