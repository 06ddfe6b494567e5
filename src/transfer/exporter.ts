import { allAmendments } from '../erasure/amended-streams.js';
import { withExactNumbers } from '../events/exact-numbers.js';
import { isInternal } from '../events/names.js';
import { declarationsOf, readersOf, type Readers } from '../events/readers-of.js';
import { schemaOfVersion } from '../events/versioned.js';
import { bucketOf } from '../keys/bucket.js';
import { STREAM_DELETED, type EventLog, type LogEvent } from '../log/event-log.js';
import { START, type Position } from '../log/position.js';
import { replay } from '../log/replay.js';
import type { Store } from '../store/store.js';
import { Discards } from '../tables/discards.js';
import { asPlainJson } from '../values/as-plain-json.js';
import { thaw } from '../values/freeze.js';
import { toUuid } from './event-checker.js';
import { IdSet } from './id-set.js';
import { ERASURE, type PortableEvent } from './portable-event.js';
import { KeyFinder, type PortableKey } from './portable-keys.js';
import type { ReactionExport } from './reaction-export.js';

/** What the log holds and an export does not. */
export interface LeftOut {
  /** Events of deleted streams. */
  deleted: number;
  /** Events that are not JSON. */
  binary: number;
  /** Idempotency keys that had no exported event to move with. */
  keys: number;
}

export interface Export extends AsyncIterable<PortableEvent> {
  /** Complete once the last event has been given. */
  readonly leftOut: Readonly<LeftOut>;
}

/** Keeps a line well within what `import` reads. */
const KEYS_PER_EVENT = 1_000;

/** The log's JSON events as of the call, in order, with their idempotency keys, discards and timers. Claims are made anew. */
export class Exporter {
  constructor(
    private readonly readers: Readers,
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly reactions: ReactionExport,
  ) {}

  export(): Export {
    const leftOut = { deleted: 0, binary: 0, keys: 0 };
    return { leftOut, [Symbol.asyncIterator]: () => this.events(Object.assign(leftOut, { deleted: 0, binary: 0 })) };
  }

  private async *events(leftOut: LeftOut): AsyncGenerator<PortableEvent> {
    await this.log.amendments.catchUp();
    const unfinished = await this.reactions.begin();
    const { position: head } = await this.log.head();
    await unfinished.findTimers(head);
    const [deletions, discards] = await Promise.all([deletionsOf(this.log, head), Discards.load(this.store)]);
    const ids = new IdSet();
    // The key of a command without events moves with any other.
    const [keys, eventless] = [new KeyFinder(), [] as PortableKey[]];
    const withEventless = (event: PortableEvent): PortableEvent =>
      eventless.length === 0
        ? event
        : { ...event, keys: [...(event.keys ?? []), ...eventless.splice(-KEYS_PER_EVENT)] };

    let previous: PortableEvent | undefined;
    for await (const events of replay(this.log, START, head)) {
      for (const event of events) {
        if (isInternal(event.type)) {
          const key = keys.take(event);
          if (key && key.cause === undefined) eventless.push(key);
        } else if (event.position <= (deletions.get(event.stream) ?? START)) {
          if (event.type !== STREAM_DELETED) leftOut.deleted++;
        } else if (event.data instanceof Uint8Array) leftOut.binary++;
        else {
          if (previous) yield unfinished.withShare(withEventless(previous));
          const reactions = unfinished.handledOf(event);
          previous = this.toPortable(event, distinctIdOf(event, ids), keys.take(event), discards);
          if (reactions) previous = { ...previous, reactions };
        }
      }
    }
    const last = previous && unfinished.withShare(withEventless(previous));
    leftOut.keys = keys.withoutOutcome + eventless.length;
    if (last) yield last;
    // An import skips the repeats of an event, but takes what they carry.
    while (previous && unfinished.hasMore) yield unfinished.withShare(previous);
    // Read last, as an erasure that has run meanwhile has left only part of a stream in the export.
    for await (const { kind, streams } of allAmendments(this.log)) {
      if (kind === 'erase') for (const stream of streams) yield { stream, type: ERASURE, data: {} };
    }
  }

  private toPortable(event: LogEvent, id: string, key: PortableKey | undefined, all: Discards): PortableEvent {
    const { stream, type, metadata, recordedAt, version } = event;
    const discards = all.of(event);
    // The log's latest events are shared and read-only, and the caller is free to change these.
    const own = <Value>(value: Value): Value => (Object.isFrozen(value) ? thaw(value) : value);
    return {
      stream,
      type,
      data: event.exactJson === undefined ? own(event.data) : this.exactDataOf(event, event.exactJson),
      id,
      recordedAt: new Date(recordedAt),
      ...(Object.keys(metadata).length > 0 && { metadata: own(metadata) }),
      ...(version > 1 && { version }),
      ...(key && { keys: [key] }),
      ...(discards.length > 0 && { discards }),
    };
  }

  /** A number that JavaScript would change goes as text, which every JSON parser keeps. */
  private exactDataOf({ stream, type, version }: LogEvent, json: string): unknown {
    const [declared] = declarationsOf(readersOf(this.readers, stream), type);
    try {
      return asPlainJson(withExactNumbers(json, declared && schemaOfVersion(declared.schema, version)));
    } catch {
      return withExactNumbers(json);
    }
  }
}

/** A deleted stream's events stay in the log until they are scavenged, and must not come back to life in another. */
async function deletionsOf(log: EventLog, head: Position): Promise<Map<string, Position>> {
  const deletions = new Map<string, Position>();
  for await (const events of log.appendOnly ? [] : replay(log, START, head)) {
    for (const { type, stream, position } of events) if (type === STREAM_DELETED) deletions.set(stream, position);
  }
  return deletions;
}

/**
 * An import skips an id that its stream already has, so a repeat gets another. Only ids that were made from a name can
 * repeat: that of a command which was sent again after a move that lost its key.
 */
function distinctIdOf({ id, stream, revision }: LogEvent, seen: IdSet): string {
  const [UUID_VERSION_AT, FROM_A_NAME] = [14, '5'];
  if (id[UUID_VERSION_AT] !== FROM_A_NAME) return id;
  const digest = BigInt(`0x${id.slice(0, 8)}${id.slice(-8)}`) ^ BigInt(bucketOf(stream, 2 ** 32));
  if (seen.has(digest)) return toUuid(`${id}/${revision}`);
  seen.add(digest);
  return id;
}
