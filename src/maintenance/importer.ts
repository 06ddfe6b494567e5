import pMap from 'p-map';
import type { Aggregate } from '../commands/define-aggregate.js';
import type { Duplicate, Duplicates, UniqueRules } from '../commands/unique-rules.js';
import { IndexTableError } from '../errors.js';
import type { EventLog, NewEvent } from '../log/event-log.js';
import { START, type Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { eventChecker, type CheckedEvent, type PortableEvent } from './portable-event.js';
import { StoredIds } from './stored-ids.js';

/** A batch becomes one page of the built-in log, and replays make less garbage with small pages. */
const BATCH_BYTES = 256 * 1024;
const STREAMS_AT_ONCE = 512;
const UNCLAIMED_LISTED = 100;

export interface ImportOptions {
  /** Takes events of known types that do not fit their schema. They will halt or park what reads them. */
  readonly unchecked?: boolean;
  readonly signal?: AbortSignal;
}

export interface Imported {
  /** The events that were appended. */
  readonly count: number;
  /** Those that their streams already had. */
  readonly skipped: number;
  /** Wait for it, to see all of them. */
  readonly position: Position;
  readonly duplicates: readonly Duplicate[];
  /** The first hundred streams, if any, that their aggregate cannot read. `verify` claims their keys once it can. */
  readonly unclaimed?: readonly string[];
}

/** Appends events that already exist, in their order, without deciding anything. */
export class Importer {
  constructor(
    private readonly log: EventLog,
    private readonly rules: UniqueRules,
    readonly aggregates: readonly Aggregate[],
    readonly projections: readonly Projection[],
  ) {}

  async import(
    events: Iterable<PortableEvent> | AsyncIterable<PortableEvent>,
    options: ImportOptions,
  ): Promise<Imported> {
    const check = eventChecker(this, options.unchecked);
    const before = (await this.log.head()).position;
    const storedIds = new StoredIds(this.log, before);
    const duplicates: Duplicates = new Map();
    const unclaimed = new Set<string>();
    const result = { count: 0, skipped: 0, position: before };
    const write = async (batch: readonly CheckedEvent[]): Promise<void> => {
      options.signal?.throwIfAborted();
      const fresh = before === START ? batch : await withoutStored(batch, storedIds);
      if (fresh.length > 0) result.position = await this.append(fresh);
      result.count += fresh.length;
      result.skipped += batch.length - fresh.length;
      await this.claimKeys(batch, duplicates, unclaimed);
    };

    // One batch is checked while the one before it is written.
    let writing: Promise<void> = Promise.resolve();
    let [batch, bytes, number]: [CheckedEvent[], number, number] = [[], 0, 0];
    try {
      for await (const given of events) {
        const checked = check(`Event ${++number}`, given);
        batch.push(checked);
        if ((bytes += checked.bytes) < BATCH_BYTES) continue;
        await writing;
        (writing = write(batch)).catch(() => undefined);
        [batch, bytes] = [[], 0];
      }
    } finally {
      await writing;
    }
    await write(batch);
    return {
      ...result,
      duplicates: [...duplicates.values()],
      ...(unclaimed.size > 0 && { unclaimed: [...unclaimed] }),
    };
  }

  private async append(batch: readonly CheckedEvent[]): Promise<Position> {
    const appends: { stream: string; expected: 'any'; events: NewEvent[] }[] = [];
    for (const { stream, event } of batch) {
      const last = appends.at(-1);
      if (last?.stream === stream) last.events.push(event);
      else appends.push({ stream, expected: 'any', events: [event] });
    }
    const appended = await this.log.append(appends);
    if (appended === 'conflict') throw new IndexTableError('revision-conflict', 'The log refused an imported event');
    return appended.position;
  }

  private async claimKeys(
    batch: readonly CheckedEvent[],
    duplicates: Duplicates,
    unclaimed: Set<string>,
  ): Promise<void> {
    const onUnreadable = (stream: string): void => void (unclaimed.size < UNCLAIMED_LISTED && unclaimed.add(stream));
    for (const aggregate of this.aggregates.filter(({ rules }) => rules.length > 0)) {
      const streams = batch.map(({ stream }) => stream).filter((stream) => stream.startsWith(`${aggregate.name}-`));
      await this.rules.adopt(aggregate, new Set(streams), duplicates, onUnreadable);
    }
  }
}

async function withoutStored(batch: readonly CheckedEvent[], storedIds: StoredIds): Promise<CheckedEvent[]> {
  const isStored = async ({ stream, event, hasOwnId }: CheckedEvent): Promise<boolean> =>
    hasOwnId && storedIds.has(stream, event.id);
  const stored = await pMap(batch, isStored, { concurrency: STREAMS_AT_ONCE });
  return batch.filter((_, at) => !stored[at]);
}
