import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { parse as parseUuid, v5 as uuidOfName } from 'uuid';
import { IndexTableError, messageOf } from '../errors.js';
import { storedTypesOf, type DeclaredType, type EventSchemas } from '../events/define-events.js';
import { checkName } from '../events/names.js';
import { declarationsOf, readersOf, withJoined, type Readers } from '../events/readers-of.js';
import { toImportedForm } from '../events/stored-form.js';
import { checkEventSize, toJson } from '../events/to-json.js';
import { currentVersionOf, parseVersion, schemaOfVersion } from '../events/versioned.js';
import type { NewEvent } from '../log/event-log.js';
import { validate } from '../schemas/schema.js';
import { traitsOf } from '../schemas/schema-traits.js';
import { isNearMiss } from '../text/near-miss.js';
import { parseDate } from '../values/dates.js';
import { parseJson } from '../values/parse-json.js';
import { toPortableEvent, type PortableEvent } from './portable-event.js';

export interface CheckedEvent extends Pick<PortableEvent, 'stream' | 'keys' | 'discards' | 'timers'> {
  readonly event: NewEvent;
  readonly bytes: number;
  readonly hasOwnId: boolean;
  /** Its stream is erased, so only what it carries for other streams is imported. */
  readonly isErased?: boolean;
}

const UUID = /^(?!0{8}(-0{4}){3}-0{12})[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const ID_NAMESPACE = parseUuid('0b7f3f0a-2c1e-4d0b-8d55-7d1c9a6e4f21');
const UNKNOWN_TYPES_LISTED = 100;
/** Roughly what a key, a discard or a timer comes to. */
const BYTES_PER_EXTRA = 200;

/** Checks events from outside against the definitions that will read them. */
export class EventChecker {
  /** Counts by type the events that no reader of their stream knows. Past a hundred types, `…` has the rest. */
  readonly unknownTypes = new Map<string, number>();
  private readonly lookAlikes: LRUCache<string, string[]>;

  /** With `unchecked`, it refuses only what no log could hold. */
  constructor(
    private readonly readers: Readers,
    private readonly unchecked = false,
  ) {
    const [{ aggregates }, projections] = [readers, [...withJoined(readers.projections), ...readers.reactions]];
    const types = [
      ...new Set([...aggregates, ...projections].flatMap(({ events }) => [...storedTypesOf(events).keys()])),
    ];
    const categories = [...aggregates.map(({ name }) => name), ...projections.flatMap((each) => each.categories)];
    this.lookAlikes = new LRUCache({
      max: 1_000,
      memoMethod: (name) =>
        name.endsWith('-')
          ? categories.filter((each) => isNearMiss(name.slice(0, -1), each, 0))
          : types.filter((each) => isNearMiss(name, each, 1)),
    });
  }

  /** Throws `invalid-input` or `too-large`, naming the event by `label`. */
  check(label: string, given: unknown): CheckedEvent {
    const portable = toPortableEvent(label, given);
    try {
      const { stream, type, id, recordedAt, version = 1, keys, discards, timers, reactions } = portable;
      checkName('stream', stream);
      checkName('type', type);
      const readers = readersOf(this.readers, stream);
      if (!readers.some((events) => storedTypesOf(events).has(type))) this.noteUnknown(stream, type, readers);
      let data = toJson('its data', portable.data);
      const metadata = portable.metadata && toJson('its metadata', portable.metadata);
      checkEventSize('it', data, metadata);
      for (const declared of declarationsOf(readers, type)) data = this.fit(declared, version, data);
      const extras = (keys?.length ?? 0) + (discards?.length ?? 0) + (timers?.length ?? 0);
      const bytes = checkEventSize('it', data, metadata) + stream.length + type.length + 100 + extras * BYTES_PER_EXTRA;
      const time = (typeof recordedAt === 'string' ? parseDate(recordedAt) : recordedAt)?.getTime();
      const event = {
        id: toUuid(id),
        type,
        version,
        data,
        metadata,
        recordedAt: time,
        imported: reactions ?? (true as const),
      };
      return { stream, event, bytes, hasOwnId: id !== undefined, keys, discards, timers };
    } catch (cause) {
      const code = cause instanceof IndexTableError ? cause.code : 'invalid-input';
      throw new IndexTableError(code, `${label}: ${messageOf(cause)}`, { cause });
    }
  }

  private noteUnknown(stream: string, type: string, readers: readonly EventSchemas[]): void {
    if (!this.unchecked) this.refuseNearMiss(stream, type, readers);
    const { unknownTypes } = this;
    const name = unknownTypes.has(type) || unknownTypes.size < UNKNOWN_TYPES_LISTED ? type : '…';
    unknownTypes.set(name, (unknownTypes.get(name) ?? 0) + 1);
  }

  private refuseNearMiss(stream: string, type: string, readers: readonly EventSchemas[]): void {
    const knows = (each: readonly EventSchemas[], name: string): boolean =>
      each.some((events) => storedTypesOf(events).has(name));
    const meant = this.lookAlikes.memo(type.replace(/-$/, ' ')).find((name) => knows(readers, name));
    if (meant !== undefined) {
      const remedy = 'If not, list it under "ignored" in defineEvents';
      throw new Error(`nothing reads the type ${JSON.stringify(type)}. Did you mean "${meant}"? ${remedy}`);
    }
    const lookAlikes = this.lookAlikes.memo(`${stream.slice(0, Math.max(stream.indexOf('-'), 0))}-`);
    const category = lookAlikes.find((name) => knows(readersOf(this.readers, `${name}-`), type));
    if (category === undefined) return;
    throw new Error(`nothing reads the stream ${JSON.stringify(stream)}. Should it start with "${category}-"?`);
  }

  /** The JSON to store, once one reader's schema has seen it. */
  private fit({ type, schema }: DeclaredType, version: number, json: string): string {
    try {
      const own = schemaOfVersion(schema, version);
      // A text column that holds JSON is dumped as a string.
      const inner = /^"\s*[[{]/.test(json) ? (JSON.parse(json) as string) : undefined;
      if (inner !== undefined && validate(own, inner).issues) json = toJson('its data', parseJson('its data', inner));
      if (this.unchecked && !traitsOf(own).invents) return json;
      const parsed: unknown = JSON.parse(json);
      const data = toImportedForm(own, parsed);
      if (data !== parsed) json = toJson('its data', data);
      if (version < currentVersionOf(schema)) parseVersion(schema, version, data);
      return json;
    } catch (cause) {
      if (this.unchecked) return json;
      const which = currentVersionOf(schema) > 1 ? `version ${version} of ${type}` : type;
      throw new IndexTableError('invalid-input', `its data does not fit the schema of ${which}: ${messageOf(cause)}`);
    }
  }
}

export function toUuid(id: string | undefined): string {
  if (id === undefined) return randomUUID();
  // Given text, the library would take longer to encode it than to hash it.
  return UUID.test(id) ? id.toLowerCase() : uuidOfName(Buffer.from(id), ID_NAMESPACE);
}
