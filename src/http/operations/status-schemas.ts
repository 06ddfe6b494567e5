import { anyObject, boolean, choice, integer, list, number, object, orNull, text } from '../schemas.js';

export const STATES = [
  'not-built',
  'building',
  'catching-up',
  'live',
  'paused',
  'stalled',
  'halted',
  'unknown',
] as const;

export const projectionStatus = object({
  name: text,
  state: choice(...STATES),
  generation: orNull(integer),
  position: orNull(text),
  eventsPassed: orNull(integer),
  lag: object({ events: orNull(integer), seconds: orNull(number) }),
  partitions: list(object({ position: text, owner: orNull(text) })),
  parked: orNull(integer),
  failure: orNull(object({ code: text, message: text, stream: text, position: text }, ['code', 'message'])),
  rebuild: orNull(
    object({ projection: text, generation: integer, phase: text, events: integer, totalEvents: orNull(integer) }),
  ),
  tables: orNull(object({ rows: text, indexes: { type: 'object', additionalProperties: text } })),
});

export const status = object({
  ok: boolean,
  ready: boolean,
  problems: list(text),
  store: text,
  log: text,
  head: orNull(text),
  workers: list(text),
  projections: list(projectionStatus),
  unused: list(object({ projection: text, generation: integer, lastUsed: text, tables: list(text) })),
});

export const verifyReport = object({
  projection: text,
  ok: boolean,
  rows: integer,
  entries: integer,
  missing: integer,
  extra: integer,
  different: integer,
  repaired: integer,
  differences: list(
    object({ kind: choice('missing', 'extra', 'different'), index: orNull(text), id: text, key: text }),
  ),
  duplicates: list(anyObject),
});

export const parkedEvent = object({
  id: text,
  type: text,
  stream: text,
  revision: integer,
  position: text,
  error: orNull(text),
});
