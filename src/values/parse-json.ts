import { compareNumber, parse } from 'lossless-json';
import { IndexTableError, messageOf } from '../errors.js';

/** Every number that a double cannot hold has one of these shapes. */
const DOUBTFUL_NUMBER = /(?:^|[\s:,[])-?(?:\d{16}|0\.0{16}|\d[\d.]*e)/i;

/** `JSON.parse`, refusing a number that it would turn into another. A long fraction may still lose its last digits. */
export function parseJson(label: string, text: string): unknown {
  const refuse = (problem: string): never => {
    throw new IndexTableError('invalid-input', `${label}: ${problem}`);
  };
  const parseNumber = (digits: string): number => {
    const number = Number(digits);
    const isOrdinary = number !== 0 && Math.abs(number) <= Number.MAX_SAFE_INTEGER;
    if (isOrdinary || (Number.isFinite(number) && compareNumber(digits, String(number)) === 0)) return number;
    return refuse(`the number ${digits.slice(0, 40)} would be read as ${number}. Put it in quotes, to keep it as text`);
  };
  try {
    const value: unknown = JSON.parse(text);
    if (DOUBTFUL_NUMBER.test(text)) parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
    return value;
  } catch (error) {
    if (error instanceof IndexTableError) throw error;
    return refuse(`not valid JSON (${messageOf(error)})`);
  }
}
