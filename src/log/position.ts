/**
 * A place in the log: one or more whole numbers, each written as a letter for its count of digits and then the digits.
 * So positions of any size are exact, URL-safe, and compare with `<`.
 */
export type Position = string;

/** Before every event. */
export const START: Position = 'a0';

const LETTERS = 'abcdefghijklmnopqrst';

export function toPosition(number: number | bigint): Position {
  const digits = String(number);
  return LETTERS.charAt(digits.length - 1) + digits;
}

export function numbersOf(position: Position): bigint[] {
  return position.split(/[a-t]/).slice(1).map(BigInt);
}

export function isPosition(text: unknown): text is Position {
  return (
    typeof text === 'string' && /^([a-t]\d{1,20}){1,2}$/.test(text) && numbersOf(text).map(toPosition).join('') === text
  );
}
