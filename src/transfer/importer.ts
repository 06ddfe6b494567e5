import pMap from 'p-map';
import type { Turns } from '../async/turns.js';
import type { Duplicate, UniqueRules } from '../commands/unique-rules.js';
import type { Eraser } from '../erasure/eraser.js';
import { hasCode } from '../errors.js';
import type { Readers } from '../events/readers-of.js';
import { limits } from '../limits.js';
import type { EventLog } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Reaction } from '../reactions/define-reaction.js';
import type { Ledgers } from '../reactions/ledgers.js';
import type { ReactionControls } from '../reactions/reaction-controls.js';
import type { DiscardOf } from '../tables/discards.js';
import type { ParkedRows } from '../tables/parked-rows.js';
import { EventChecker, type CheckedEvent } from './event-checker.js';
import { ImportWriter } from './import-writer.js';
import { ERASURE, toPortableEvent, type PortableEvent } from './portable-event.js';
import { importKey } from './portable-keys.js';
import { ReactionImport } from './reaction-import.js';
import { withoutErased } from './without-erased.js';

/** A batch becomes one page of the built-in log, and replays need less memory with small pages. */
const BATCH_BYTES = 256 * 1024;
const KEYS_AT_ONCE = 512;

export interface ImportOptions {
  /** Takes events that do not fit their schema, which will halt or park what reads them, and names that look misspelt. */
  readonly unchecked?: boolean;
  readonly signal?: AbortSignal;
}

export interface Imported {
  /** The events that were appended. On EventStoreDB, two imports that run at once may both count an event. */
  readonly count: number;
  /** The events that their streams already had, or whose streams are erased. */
  readonly skipped: number;
  /** Of those, if any, the events of erased streams. */
  readonly ofErased?: number;
  /** The streams, if any, that the input says are erased. They now are here too. */
  readonly erasures?: number;
  /** Give it to a query as `waitFor`, to see every imported event. */
  readonly position: Position;
  readonly duplicates: readonly Duplicate[];
  /** The first hundred streams, if any, with events that their aggregate cannot read. It claims those keys once it can. */
  readonly unclaimed?: readonly string[];
  /** How many events, if any, had each type that nothing in the app reads. */
  readonly unknownTypes?: Readonly<Record<string, number>>;
}

type Events = Iterable<PortableEvent> | AsyncIterable<PortableEvent>;

/** Appends events that already exist, in their order, without deciding anything. */
export class Importer {
  constructor(
    private readonly readers: Readers & { readonly reactions: readonly Reaction[] },
    private readonly log: EventLog,
    private readonly turns: Turns,
    private readonly rules: UniqueRules,
    private readonly parkedRows: ParkedRows,
    private readonly ledgers: Ledgers,
    private readonly reactionControls: ReactionControls,
    private readonly eraser: Eraser,
  ) {}

  async import(events: Events, { unchecked, signal }: ImportOptions & { signal: AbortSignal }): Promise<Imported> {
    const { log } = this;
    const checker = new EventChecker(this.readers, unchecked);
    // First, so that what the scan finds from here on is this import's doing.
    await this.rules.catchUp();
    const writer = new ImportWriter(log, this.turns, (await log.head()).position);
    const reactions = new ReactionImport(this.readers.reactions, log, this.ledgers, this.reactionControls);
    let [number, ofErased] = [0, 0];
    const write = async (given: readonly CheckedEvent[], erasedBefore?: number): Promise<void> => {
      signal.throwIfAborted();
      const [batch, { count }] = [await withoutErased(log, given), writer];
      const erased = batch.filter(({ isErased }) => isErased).length;
      try {
        await reactions.prepare(batch);
        await this.write(writer, batch, signal);
        ofErased += erased;
      } catch (error) {
        // One of its streams may have been erased just now.
        if (!hasCode(error, 'stream-deleted') || writer.count > count || erased === erasedBefore) throw error;
        await write(given, erased);
      }
    };
    const erasures: string[] = [];
    const { duplicates, unreadable } = await this.rules.collect(async () => {
      // One batch is checked while the one before it is written.
      let writing: Promise<void> = Promise.resolve();
      let [batch, bytes]: [CheckedEvent[], number] = [[], 0];
      const endImport = log.beginImport?.();
      try {
        for await (const given of events) {
          const label = `Event ${++number}`;
          if (given?.type === ERASURE && erasures.push(toPortableEvent(label, given).stream)) continue;
          const checked = checker.check(label, given);
          batch.push(checked);
          if ((bytes += checked.bytes) < BATCH_BYTES) continue;
          await writing;
          (writing = write(batch)).catch(() => undefined);
          [batch, bytes] = [[], 0];
        }
        await writing;
        await write(batch);
      } finally {
        await writing.finally(endImport);
      }
    });
    for (let from = 0; from < erasures.length; from += limits.erasedStreams) {
      await this.eraser.erase(erasures.slice(from, from + limits.erasedStreams), { signal });
    }
    await reactions.finish();
    const skipped = number - erasures.length - writer.count;
    return {
      count: writer.count,
      skipped,
      ...(ofErased > 0 && { ofErased }),
      ...(erasures.length > 0 && { erasures: erasures.length }),
      // Another import may have appended the skipped events after ours.
      position: skipped > 0 ? (await log.head()).position : writer.position,
      duplicates,
      ...(unreadable.length > 0 && { unclaimed: unreadable }),
      ...(checker.unknownTypes.size > 0 && { unknownTypes: Object.fromEntries(checker.unknownTypes) }),
    };
  }

  /** Discards and keys go first, or a worker or a retry could meet the event without them. */
  private async write(writer: ImportWriter, batch: readonly CheckedEvent[], signal?: AbortSignal): Promise<void> {
    const discards = batch.flatMap(
      ({ stream, event: { id, recordedAt }, discards }) =>
        discards?.map((discard): DiscardOf => [discard, { stream, id, recordedAt }]) ?? [],
    );
    if (discards.length > 0) await this.parkedRows.importDiscards(discards, signal);
    await this.importKeys(batch, undefined);
    await writer.write(batch.filter(({ isErased }) => !isErased));
    await this.importKeys(batch, writer.position);
    await this.rules.catchUp();
  }

  /** Records the idempotency keys of commands that appended events or, given a position, of those that did not. */
  private async importKeys(batch: readonly CheckedEvent[], position: Position | undefined): Promise<void> {
    const keyed = batch.flatMap(({ stream, keys }) => keys?.map((key) => ({ stream, key })) ?? []);
    const due = keyed.filter(({ key }) => (key.stream === undefined) === (position === undefined));
    await pMap(due, ({ stream, key }) => importKey(this.log, key, stream, position), {
      concurrency: KEYS_AT_ONCE,
    });
  }
}
