import { IndexTableError, withoutCredentials } from '../errors.js';
import { toId } from '../events/names.js';
import { partitionsOf, type Checkpoint, type Partition } from '../generations/checkpoints.js';
import { Discards } from '../generations/discards.js';
import { ownGeneration } from '../generations/generation.js';
import { PARKED_KEYS, parkedKey, type ParkedNote } from '../generations/notes.js';
import { bucketOf } from '../keys/bucket.js';
import { under } from '../keys/key-range.js';
import { unpackEvent } from '../log/pack-event.js';
import { isPosition, type Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { KeyRange } from '../store/store.js';
import type { Leases } from '../workers/leases.js';
import { Projector } from '../workers/projector.js';
import type { Runtime } from '../workers/runtime.js';
import { unparkRow } from '../workers/unpark.js';
import { servingGeneration } from './serving.js';

export interface ParkedEvent {
  /** The row that it was for. */
  readonly id: string;
  readonly type: string;
  readonly stream: string;
  readonly revision: number;
  readonly position: Position;
  /** Why it failed. `null` for one that only waits behind an earlier one. */
  readonly error: string | null;
}

/** The events that `onError: 'park'` has set aside. */
export class ParkedEvents {
  constructor(
    private readonly runtime: Runtime,
    private readonly leases: Leases,
    private readonly projection: Projection,
  ) {}

  /** By row, and within a row in the log's order. */
  async *list(): AsyncGenerator<ParkedEvent> {
    const generation = await servingGeneration(this.runtime, this.projection);
    for await (const items of this.runtime.catalog.tablesOf(generation).notes.pages(PARKED_KEYS)) {
      for (const { value } of items) {
        const { id, event, failure } = value as ParkedNote;
        const { type, stream, revision, position } = unpackEvent(event);
        yield { id, type, stream, revision, position, error: failure ? withoutCredentials(failure.message) : null };
      }
    }
  }

  /** Runs a row's parked events again, or every row's. Gives the number of events that are still parked, in all. */
  async retry(id?: string): Promise<{ parked: number }> {
    const { runtime, projection } = this;
    const generation = await servingGeneration(runtime, projection);
    const { notes } = runtime.catalog.tablesOf(generation);
    await this.leases.hold(generation, async (held) => {
      const projectors: Projector[] = [];
      for (let range: KeyRange = id === undefined ? PARKED_KEYS : under('parked', toId(id)); ;) {
        const [first] = (await notes.scan(range, 1)).items;
        if (!first) return;
        const row = (first.value as ParkedNote).id;
        const at = bucketOf(row, generation.partitions);
        const partition = partitionsOf(generation)[at] as Partition;
        const projector =
          projectors[at] ?? (await Projector.open(runtime, projection, partition, held[at] as Checkpoint));
        await unparkRow(runtime, (projectors[at] = projector), row);
        range = { from: under('parked', row).to, to: range.to };
      }
    });
    return { parked: await notes.count(PARKED_KEYS) };
  }

  /** Gives up for good on one of a row's parked events, and runs the others. `discarded` is false for a repeat. */
  async discard(row: string, position: Position): Promise<{ parked: number; discarded: boolean }> {
    const { catalog, store } = this.runtime;
    const { name } = this.projection;
    const id = toId(row);
    if (!isPosition(position)) {
      throw new IndexTableError('invalid-input', 'Name the event to discard by its position, which the list gives');
    }
    const { notes } = catalog.tablesOf(await servingGeneration(this.runtime, this.projection));
    const note = (await notes.get(parkedKey(id, { position }))) as ParkedNote | undefined;
    const discards = await Discards.load(store, name);
    if (!note) {
      if (discards.hasAt(id, position)) return { parked: await notes.count(PARKED_KEYS), discarded: false };
      throw new IndexTableError('not-found', `Row ${JSON.stringify(id)} has no parked event at position ${position}`);
    }
    if (ownGeneration(await catalog.read(name), this.projection, 'building')) {
      throw new IndexTableError(
        'not-ready',
        'A rebuild is under way, and would park the event again: discard it afterwards',
      );
    }
    const event = unpackEvent(note.event);
    await Discards.add(store, [[{ projection: name, id }, event]]);
    return { ...(await this.retry(id)), discarded: !discards.has(id, event) };
  }
}
