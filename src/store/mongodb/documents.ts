import { BSON, type Document } from 'mongodb';
import { IndexTableError } from '../../errors.js';
import { isList, setField, type Data, type Fields } from '../../values/plain-data.js';
import type { Item } from '../store.js';

export type StoredDocument = Document & { _id: string };

const MAX_DOCUMENT_BYTES = 16 * 1024 * 1024;
const BYTES_PER_FIELD = 16;
const MAX_BYTES_PER_CHARACTER = 3;

/** Names that MongoDB, BSON or JavaScript gives a meaning. They are stored escaped, behind a `%`. */
const AWKWARD_NAME = /^(?:[$%]|(?:_id|_bsontype|__proto__|)$)|[.\0\ud800-\udfff]/;
/** A string with a lone surrogate has no UTF-8 form. It is stored escaped, in an object with this one field. */
const ESCAPED_STRING = '%%';

/** The document, and an upper bound of its size. */
export function toDocument({ key, value }: Item): [document: StoredDocument, bytes: number] {
  const cleanBytes = sizeIfClean(value);
  const isClean = cleanBytes !== Infinity;
  const fields = isClean ? value : (escapeValue(value) as Fields);
  // Unlike a spread, this makes one small object.
  const document = {} as StoredDocument;
  document._id = key;
  for (const name in fields) document[name] = fields[name];
  const bound = cleanBytes + keyBytes(key);
  if (bound <= MAX_DOCUMENT_BYTES) return [document, bound];
  const bytes = BSON.calculateObjectSize(document);
  if (bytes <= MAX_DOCUMENT_BYTES) return [document, bytes];
  throw new IndexTableError('too-large', `A value of ${bytes} bytes is more than a MongoDB document can hold.`);
}

export function keyBytes(key: string): number {
  return 2 * BYTES_PER_FIELD + key.length * MAX_BYTES_PER_CHARACTER;
}

export function toValue(document: StoredDocument): Fields {
  return readFields(document, '_id');
}

/** `Infinity` if anything needs escaping, so that one walk answers both questions. */
function sizeIfClean(value: Data | undefined): number {
  if (typeof value === 'string') return value.isWellFormed() ? value.length * MAX_BYTES_PER_CHARACTER : Infinity;
  if (typeof value !== 'object' || value === null || value instanceof Date) return 0;
  let bytes = 0;
  if (isList(value)) {
    for (const element of value) bytes += BYTES_PER_FIELD + sizeIfClean(element);
    return bytes;
  }
  for (const name in value) {
    if (AWKWARD_NAME.test(name)) return Infinity;
    bytes += BYTES_PER_FIELD + name.length * MAX_BYTES_PER_CHARACTER + sizeIfClean(value[name]);
  }
  return bytes;
}

function escapeValue(value: Data): Data {
  if (typeof value === 'string') {
    return value.isWellFormed() ? value : { [ESCAPED_STRING]: escapeText(value, /[%\p{Surrogate}]/gu) };
  }
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  if (isList(value)) return value.map(escapeValue);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [escapeName(name), escapeValue(field)]));
}

function escapeName(name: string): string {
  return AWKWARD_NAME.test(name) ? `%${escapeText(name, /[%.\0\p{Surrogate}]/gu)}` : name;
}

function escapeText(text: string, awkward: RegExp): string {
  return text.replace(awkward, (unit) => `%${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function unescapeText(text: string): string {
  return text.replace(/%([0-9a-f]{4})/g, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
}

function readFields(stored: Document, skipped?: string): Fields {
  const fields: Record<string, Data> = {};
  for (const storedName in stored) {
    if (storedName === skipped) continue;
    const name = storedName[0] === '%' ? unescapeText(storedName.slice(1)) : storedName;
    setField(fields, name, readValue(stored[storedName]));
  }
  return fields;
}

function readValue(stored: unknown): Data {
  if (typeof stored !== 'object' || stored === null) return (stored ?? null) as Data;
  if (stored instanceof Date) return stored;
  if (Array.isArray(stored)) return stored.map(readValue);
  // Only a person or another program stores an ObjectId or the like. It reads as text.
  if (Object.getPrototypeOf(stored) !== Object.prototype) return BSON.EJSON.stringify(stored);
  const escaped: unknown = (stored as Document)[ESCAPED_STRING];
  return typeof escaped === 'string' ? unescapeText(escaped) : readFields(stored);
}
