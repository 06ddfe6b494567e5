import { z } from 'zod';
import { IndexTableError } from '../errors.js';
import { digest } from '../keys/key-codec.js';
import { limits } from '../limits.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { Freezer } from '../values/freeze.js';
import { edited, editsBetween, valueAt } from '../values/paths.js';
import { isRecord, type Fields } from '../values/plain-data.js';
import { aPosition } from './head-since.js';

/** How far a row's history has been given. */
export interface Reached {
  readonly position: Position;
  /** Left out where it has to be folded again from the start. */
  readonly row?: Fields | null;
  /** The next revision of each stream that a default id has had events from. */
  readonly revisions: ReadonlyMap<string, number>;
}

/** So that it fits in a request's body. */
const LONGEST_CURSOR = limits.bodyBytes / 2;

const cursorSchema = z.strictObject({
  owner: z.string(),
  code: z.string(),
  position: aPosition,
  revisions: z.array(z.tuple([z.string(), z.int().min(0)])),
  row: z.custom<Fields>(isRecord).nullable().optional(),
  dates: z.array(z.array(z.string().or(z.number()))).optional(),
});

/** It carries the row, so that any process can fold on from there, and none has to keep a copy of someone's data. */
export function toHistoryCursor(
  projection: Projection,
  id: string,
  amended: number,
  { position, row = null, revisions }: Reached,
): string {
  const encode = (cursor: z.infer<typeof cursorSchema>): string =>
    Buffer.from(JSON.stringify(cursor)).toString('base64url');
  const place = {
    owner: ownerOf(projection, id),
    code: codeOf(projection, amended),
    position,
    revisions: [...revisions],
  };
  const dates = editsBetween(JSON.parse(JSON.stringify(row)), row).map(({ path }) => [...path]);
  const whole = encode({ ...place, row, dates });
  return whole.length <= LONGEST_CURSOR ? whole : encode(place);
}

export function fromHistoryCursor(projection: Projection, id: string, amended: number, cursor: string): Reached {
  try {
    const text = Buffer.from(cursor, 'base64url').toString();
    const { owner, code, position, revisions, row, dates = [] } = cursorSchema.parse(JSON.parse(text));
    z.literal(ownerOf(projection, id)).parse(owner);
    if (row === undefined || code !== codeOf(projection, amended)) return { position, revisions: new Map() };
    const edits = dates.map((path) => ({ path, value: new Date(z.string().parse(valueAt(row, path))) }));
    return { position, revisions: new Map(revisions), row: new Freezer().copy(edited(row, edits)) as Fields | null };
  } catch (cause) {
    throw new IndexTableError('invalid-input', 'The cursor does not belong to this history', { cause });
  }
}

function ownerOf({ name }: Projection, id: string): string {
  return digest(JSON.stringify([name, id]));
}

/** A row that other code has made, or that is older than an erasure, is no place to fold on from. */
function codeOf(projection: Projection, amended: number): string {
  return digest(projection.rowsFingerprint + projection.digest() + amended);
}
