import { IndexTableError, withoutCredentials } from '../errors.js';
import { partitionsOf, type Checkpoint, type Partition } from '../generations/checkpoints.js';
import { Discards } from '../generations/discards.js';
import { ownGeneration, type Generation } from '../generations/generation.js';
import { PARKED_KEYS, unpackEvent, type ParkedNote } from '../generations/notes.js';
import { bucketOf } from '../keys/bucket.js';
import { under } from '../keys/key-range.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { KeyRange } from '../store/store.js';
import { Overtaken, type Leases } from '../workers/leases.js';
import { Projector } from '../workers/projector.js';
import type { Runtime } from '../workers/runtime.js';
import { servingGeneration } from './serving.js';

const EVENTS_AT_ONCE = 500;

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
    const generation = await servingGeneration(this.runtime, this.projection);
    const { notes } = this.runtime.catalog.tablesOf(generation);
    await this.leases.hold(generation, async (held) => {
      for (let range: KeyRange = id === undefined ? PARKED_KEYS : under('parked', id); ;) {
        const [first] = (await notes.scan(range, 1)).items;
        if (!first) return;
        const row = (first.value as ParkedNote).id;
        await this.unpark(generation, held, row);
        range = { from: under('parked', row).to, to: range.to };
      }
    });
    return { parked: await notes.count(PARKED_KEYS) };
  }

  /** Gives up for good on the event that a row is stuck at, and runs the row's later events. */
  async discard(id: string): Promise<{ parked: number }> {
    const { catalog, store } = this.runtime;
    const generation = await servingGeneration(this.runtime, this.projection);
    const [first] = (await catalog.tablesOf(generation).notes.scan(under('parked', id), 1)).items;
    if (!first) throw new IndexTableError('not-found', `Row ${JSON.stringify(id)} has no parked event`);
    if (ownGeneration(await catalog.read(this.projection.name), this.projection, 'building')) {
      throw new IndexTableError(
        'not-ready',
        'A rebuild is under way, and would park the event again: discard it afterwards',
      );
    }
    await Discards.add(store, this.projection.name, id, unpackEvent((first.value as ParkedNote).event));
    return this.retry(id);
  }

  private async unpark(generation: Generation, held: Checkpoint[], id: string): Promise<void> {
    const { catalog, checkpoints } = this.runtime;
    const index = bucketOf(id, generation.partitions);
    const partition = partitionsOf(generation)[index] as Partition;
    const projector = await Projector.open(this.runtime, this.projection, partition, held[index] as Checkpoint);
    for (let goesOn = true; goesOn;) {
      const { items, more } = await catalog.tablesOf(generation).notes.scan(under('parked', id), EVENTS_AT_ONCE);
      const events = new Map(items.map(({ key, value }) => [key, unpackEvent((value as ParkedNote).event)]));
      goesOn = (await projector.unpark(id, events, more)) && more;
      const { guard, writes } = projector.stage();
      const checkpoint = await checkpoints.commit(guard, writes);
      if (!checkpoint) throw new Overtaken();
      projector.committed((held[index] = checkpoint));
    }
  }
}
