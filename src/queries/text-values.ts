import type { KeyType } from '../schemas/json-schema.js';
import { DATE_FORMS, parseDate } from '../values/dates.js';
import type { Scalar } from '../values/plain-data.js';

const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
export const INTEGER = /^[+-]?\d+$/;
/** No date holds a fraction of a millisecond, so such a key would find another. */
const TOO_FINE = /\.\d{3}0*[1-9]/;

/** How text gives a value of each type. `read` gives nothing for text that is no such value. */
export const readers: Record<KeyType, { readonly expected: string; read(text: string): Scalar | undefined }> = {
  string: { expected: 'text', read: (text) => text },
  number: { expected: 'a number that JavaScript holds exactly', read: readNumber },
  boolean: {
    expected: 'true or false',
    read: (text) => (text === 'true' ? true : text === 'false' ? false : undefined),
  },
  date: { expected: DATE_FORMS, read: (text) => (TOO_FINE.test(text) ? undefined : parseDate(text)) },
};

function readNumber(text: string): number | undefined {
  const number = NUMBER.test(text) ? Number(text) : NaN;
  if (!Number.isFinite(number)) return undefined;
  const isRounded = INTEGER.test(text) && BigInt(text) !== BigInt(number) && text !== String(number);
  return isRounded ? undefined : number;
}
