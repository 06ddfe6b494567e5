import type { Turns } from '../../async/turns.js';
import type { Aggregate } from '../../commands/define-aggregate.js';
import type { Duplicate, Duplicates, UniqueRules } from '../../commands/unique-rules.js';
import type { EventLog } from '../../log/event-log.js';
import type { Position } from '../../log/position.js';
import type { Projection } from '../../projections/define-projection.js';
import { ImportWriter } from './import-writer.js';
import { eventChecker, type CheckedEvent, type PortableEvent } from './portable-event.js';

/** A batch becomes one page of the built-in log, and replays make less garbage with small pages. */
const BATCH_BYTES = 256 * 1024;
const UNCLAIMED_LISTED = 100;

export interface ImportOptions {
  /** Takes events of known types that do not fit their schema. They will halt or park what reads them. */
  readonly unchecked?: boolean;
  readonly signal?: AbortSignal;
}

export interface Imported {
  /** The events that were appended. On EventStoreDB, two imports that run at once may both count an event. */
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
    private readonly turns: Turns,
    private readonly rules: UniqueRules,
    readonly aggregates: readonly Aggregate[],
    readonly projections: readonly Projection[],
  ) {}

  async import(
    events: Iterable<PortableEvent> | AsyncIterable<PortableEvent>,
    options: ImportOptions,
  ): Promise<Imported> {
    const check = eventChecker(this, options.unchecked);
    const writer = new ImportWriter(this.log, this.turns, (await this.log.head()).position);
    const duplicates: Duplicates = new Map();
    const unclaimed = new Set<string>();
    const write = async (batch: readonly CheckedEvent[]): Promise<void> => {
      options.signal?.throwIfAborted();
      await writer.write(batch);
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
    const skipped = number - writer.count;
    return {
      count: writer.count,
      skipped,
      // Another import may have appended the skipped events after ours.
      position: skipped > 0 ? (await this.log.head()).position : writer.position,
      duplicates: [...duplicates.values()],
      ...(unclaimed.size > 0 && { unclaimed: [...unclaimed] }),
    };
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
