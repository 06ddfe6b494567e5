import type { Checkpoint, Checkpoints } from '../consumers/checkpoints.js';
import { isLasting } from '../consumers/failure.js';
import type { Leases } from '../consumers/leases.js';
import { checkDiscardPosition, checkParkedListOptions, type ParkedEvents } from '../consumers/parking.js';
import type { Progress } from '../consumers/progress.js';
import { IndexTableError } from '../errors.js';
import { toId } from '../events/names.js';
import { bucketOf } from '../keys/bucket.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { Store } from '../store/store.js';
import type { Catalog } from './catalog.js';
import { Discards, type DiscardOf } from './discards.js';
import { partitionsOf } from './generation.js';
import { buildFor } from './generation-choice.js';
import type { Projector } from './projector.js';
import type { Projectors } from './projectors.js';

const EVENTS_AT_ONCE = 500;

/** Retries and discards parked events. */
export class ParkedRows {
  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
    private readonly projectors: Projectors,
  ) {}

  of(projection: Projection): ParkedEvents {
    const { catalog } = this;
    return {
      async *list(options = {}) {
        checkParkedListOptions(options);
        yield* catalog.tablesOf(await catalog.serving(projection)).parking.list(options);
      },
      retry: async (id) => this.retry(projection, id === undefined ? id : toId(id)),
      discard: async (id, position) => this.discard(projection, toId(id), position),
    };
  }

  /** Frees the rows that older code parked at an event which this code can take. It writes nothing for the others. */
  async unparkWhatNowFolds(progress: Progress<Projector>, signal: AbortSignal): Promise<void> {
    for await (const stuck of progress.consumer.folds.tables.parking.stuckEvents()) {
      for (const id of await progress.consumer.rowsThatTake(stuck)) {
        if (signal.aborted) return;
        await this.unpark(progress, id).catch((error: unknown) => {
          // A projection that no longer parks throws for a later event. Its row stays parked, and so in the status.
          if (!isLasting(error)) throw error;
          progress.restart();
        });
      }
      if (signal.aborted) return;
    }
  }

  /** Stores the discards that came with an import, and has running workers read them. */
  async importDiscards(discards: readonly DiscardOf[], signal?: AbortSignal): Promise<void> {
    await Discards.add(this.store, discards);
    for (const name of new Set(discards.map(([{ projection }]) => projection))) {
      const serving = (await this.catalog.read(name)).generations.filter(({ state }) => state === 'serving');
      // A worker reads the discards when it takes its lease, so it is made to take that again.
      for (const generation of serving) await this.leases.hold(partitionsOf(generation), () => undefined, signal);
    }
  }

  private async retry(projection: Projection, only: string | undefined): Promise<{ parked: number }> {
    const generation = await this.catalog.serving(projection);
    const { parking } = this.catalog.tablesOf(generation);
    await this.leases.hold(partitionsOf(generation), async (held) => {
      const opened: Progress<Projector>[] = [];
      for await (const stuck of only === undefined ? parking.stuckEvents() : [new Set([only])]) {
        for (const id of stuck.keys()) {
          const at = bucketOf(id, generation.partitions);
          await this.unpark(
            (opened[at] ??= await this.projectors.open(projection, generation, held[at] as Checkpoint)),
            id,
          );
        }
      }
    });
    return { parked: await parking.count() };
  }

  private async discard(projection: Projection, id: string, position: Position): ReturnType<ParkedEvents['discard']> {
    checkDiscardPosition(position);
    const { parking } = this.catalog.tablesOf(await this.catalog.serving(projection));
    const event = await parking.get(id, position);
    const discards = await Discards.load(this.store, projection.name);
    if (!event) {
      if (discards.hasAt(id, position)) return { parked: await parking.count(), discarded: false };
      throw new IndexTableError('not-found', `Row ${JSON.stringify(id)} has no parked event at position ${position}`);
    }
    const build = buildFor(await this.catalog.read(projection.name), projection);
    if (build && build.base === undefined) {
      const message = 'A rebuild is under way, and would park the event again: discard it afterwards';
      throw new IndexTableError('not-ready', message);
    }
    await Discards.add(this.store, [[{ projection: projection.name, id }, event]]);
    return { ...(await this.retry(projection, id)), discarded: !discards.has(id, event) };
  }

  private async unpark(progress: Progress<Projector>, id: string): Promise<void> {
    for (let goesOn = true; goesOn;) {
      const { events, more } = await progress.consumer.folds.tables.parking.firstOf(id, EVENTS_AT_ONCE);
      goesOn = (await progress.consumer.unpark(id, events, more)) && more;
      const staged = await progress.stage();
      await this.checkpoints.commit([staged.guard], staged.writes);
      progress.committed(staged);
    }
  }
}
