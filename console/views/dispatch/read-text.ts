import { isSafeNumber } from 'lossless-json';
import { parseJson } from '../../../src/values/parse-json.js';
import type { Kind } from './variants.js';

export const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

const HAS_DECIMAL_COMMA = (0.5).toLocaleString().includes(',');
const DECIMAL = /^([+-]?)(\d*)(?:([.,])(\d+))?(e[+-]?\d+)?$/i;

/** What was typed into a control, as a value. It throws rather than guess or round. */
export function readText(kind: Kind, text: string, zone: string): unknown {
  if (kind === 'number') return readNumber(text.trim());
  if (kind === 'time') return readTime(text, zone);
  return kind === 'json' ? parseJson('This is', text) : text;
}

function readNumber(text: string): number {
  const [, sign, whole = '', mark, fraction = '', exponent = ''] = DECIMAL.exec(text) ?? [];
  if (whole + fraction === '') throw new Error('Write a number with digits alone, such as 1999 or 19.99');
  const mayGroupThousands =
    /^[1-9]\d{0,2}$/.test(whole) && fraction.length === 3 && (mark === ',' || HAS_DECIMAL_COMMA);
  if (mayGroupThousands)
    throw new Error(`That could be ${whole}${fraction} or ${whole}.${fraction}0. Write one of those`);
  const digits = `${sign === '-' ? sign : ''}${BigInt(whole)}${fraction && `.${fraction}`}${exponent}`;
  if (!isSafeNumber(digits)) throw new Error(`That would be rounded to ${Number(digits)}`);
  return Number(digits);
}

/** The control gives a day and a time of day, and has refused one that the calendar lacks. */
function readTime(text: string, zone: string): string {
  const inUtc = new Date(`${text}Z`);
  if (zone === 'UTC') return inUtc.toISOString();
  const local = new Date(text);
  if (local.getHours() !== inUtc.getUTCHours() || local.getMinutes() !== inUtc.getUTCMinutes()) {
    throw new Error(`There is no such time in ${LOCAL_ZONE}, as the clocks go forward then`);
  }
  return local.toISOString();
}
