import { randomUUID } from 'node:crypto';
import { toText } from '../../../values/value-text.js';
import type { Item } from '../../store.js';
import type { Entity } from '../service/service.js';
import type { EntityOperation, Place, Properties, Unit } from '../service/transaction.js';
import { homeOf, placeOf, type Layout } from './layout.js';
import { nthKeyOf, pack } from './packing.js';
import { mirrorKeyOf, rowKeyOf } from './row-keys.js';

export const PIECE = 'piece';

/** The most that the service takes in one property. */
const LONGEST_TEXT = 32 * 1024;

/** An item as the service holds it. Where a query selects a property that is missing, the service gives `null`. */
export interface ItemEntity extends Entity {
  /** Escaped as in JSON. */
  readonly Key: string;
  /** The length of the value's text. Without it there is no item: the entity was made to be locked. */
  readonly Size?: number | null;
  /** Where the text is too long for this, it is packed: into the entity itself, or into pieces with this id. */
  readonly Value?: string | null;
  readonly Pieces?: string | null;
  readonly PieceCount?: number | null;
  /** The value's `version` and `token` as JSON, so that a guard is checked without reading the value. */
  readonly Version?: string | null;
  readonly Token?: string | null;
  /** The plan that is about to give it another value. */
  readonly Lock?: string | null;
  /** The call that last wrote it as a guard, which so can tell after a lost reply. */
  readonly Commit?: string | null;
}

export interface PieceEntity extends Entity {
  readonly Key: string;
}

/** An item made ready to write. Its pieces must be stored before it, and its mirror in the same transaction. */
export interface Encoded extends Place {
  readonly key: string;
  readonly rowKey: string;
  readonly properties: Properties;
  readonly mirror: readonly EntityOperation[];
  readonly pieces: readonly Unit[];
}

export function encodeItem(layout: Layout, { key, value }: Item): Encoded {
  const text = withoutLineSeparators(toText(value));
  const bare = { Key: keyProperty(key), Size: text.length };
  const packed = text.length > LONGEST_TEXT ? pack(text) : [{ Value: text }];
  const id = packed.length > 1 ? randomUUID() : undefined;
  const properties = {
    ...bare,
    ...(id ? { Pieces: id, PieceCount: packed.length } : packed[0]),
    ...(typeof value.version === 'number' && { Version: guardText(value.version) }),
    ...(typeof value.token === 'string' && { Token: guardText(value.token) }),
  };
  const mirrored = layout.reversed === 'often' ? properties : bare;
  const toPiece = (piece: Properties, at: number): Unit => ({
    ...homeOf(layout.name),
    operations: [{ kind: 'upsert', rowKey: nthKeyOf(`${PIECE}:${id}`, at), properties: { Key: bare.Key, ...piece } }],
  });
  return {
    ...placeOf(layout, key),
    ...{ key, rowKey: rowKeyOf(key), properties },
    mirror: layout.reversed ? [{ kind: 'upsert', rowKey: mirrorKeyOf(key), properties: mirrored }] : [],
    pieces: id ? packed.map(toPiece) : [],
  };
}

export function putOf(
  { table, partitionKey, rowKey, properties, mirror }: Encoded,
  kind: EntityOperation['kind'],
): Unit {
  return { table, partitionKey, operations: [{ kind, rowKey, properties }, ...mirror] };
}

export function removalOf(layout: Layout, key: string): Unit {
  const rowKeys = [rowKeyOf(key), ...(layout.reversed ? [mirrorKeyOf(key)] : [])];
  return { ...placeOf(layout, key), operations: rowKeys.map((rowKey) => ({ kind: 'delete', rowKey })) };
}

export function keyIn({ Key }: PieceEntity): string {
  return Key.includes('\\') ? (JSON.parse(`"${Key}"`) as string) : Key;
}

function keyProperty(key: string): string {
  return withoutLineSeparators(JSON.stringify(key).slice(1, -1));
}

/** A guard's token is short. A longer text is somebody's data, and must not overflow the property. */
export function guardText(field: string | number): string {
  return withoutLineSeparators(JSON.stringify(typeof field === 'string' ? field.slice(0, 256) : field));
}

/** Azurite takes one in a request for the end of a line. */
function withoutLineSeparators(json: string): string {
  return json.replace(/[\u2028\u2029]/g, (separator) => `\\u${separator.charCodeAt(0).toString(16)}`);
}
