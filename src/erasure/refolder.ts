import type { Membership } from '../cluster/membership.js';
import { guardOf, type Checkpoint, type Checkpoints } from '../consumers/checkpoints.js';
import { replacedMeanwhile, type Leases } from '../consumers/leases.js';
import type { Progress } from '../consumers/progress.js';
import { ALL_TOPICS, withTopics } from '../consumers/topics.js';
import { bucketOf } from '../keys/bucket.js';
import type { Amendment } from '../log/amendments/amendment.js';
import type { EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import type { Store } from '../store/store.js';
import type { Catalog } from '../tables/catalog.js';
import { Discards } from '../tables/discards.js';
import {
  numbered,
  openAnnexesOf,
  partitionsOf,
  withAmendment,
  withoutOpenAnnexes,
  type Generation,
} from '../tables/generation.js';
import type { Projector } from '../tables/projector.js';
import type { Projectors } from '../tables/projectors.js';
import type { Retention } from '../tables/retention.js';
import { sideWrites } from '../tables/row-batch.js';
import { isOfHandler, withoutSamples } from '../tables/samples.js';
import { affectedRows, streamsOfAll } from './affected-rows.js';
import { RowReplay } from './row-replay.js';

const ROWS_AT_ONCE = 200;
/** All commands wait while an inline projection is held, so a worker that is slow to let go of one loses its batch. */
const INLINE_PATIENCE_MS = 300;

/** The affected rows of a generation's own table, or of one that it joins. */
interface Table {
  readonly join: number | undefined;
  readonly ids: ReadonlySet<string>;
  readonly replay: RowReplay;
}

/** Folds again, in place, the rows of a serving generation that amended streams have had a part in. */
export class Refolder {
  constructor(
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
    private readonly projectors: Projectors,
    private readonly retention: Retention,
  ) {}

  /** Throws `not-ready` if the generation was replaced or folded again meanwhile. It may be repeated. */
  async refold(
    projection: Projection,
    generation: Generation,
    amendments: readonly Amendment[],
    signal: AbortSignal,
  ): Promise<void> {
    const patienceMs = projection.inline ? INLINE_PATIENCE_MS : undefined;
    const partitions = partitionsOf(generation).map((partition) => ({ ...partition, patienceMs }));
    const tables = await this.tablesOf(projection, generation, amendments);
    const advance = async (checkpoints: readonly Checkpoint[], some: readonly Table[]): Promise<void> => {
      if (checkpoints.length < partitions.length) throw replacedMeanwhile(projection.name);
      for (const { replay } of some)
        await replay.advance(
          checkpoints.map(({ position }) => position),
          signal,
        );
    };
    // Most of the reading can be done while the workers still run.
    await advance(await this.checkpoints.readAll(partitions), tables);
    const whileHeld = async (held: Checkpoint[]): Promise<void> => {
      await this.checkUnchanged(generation);
      await advance(held, tables);
      await tables.at(-1)?.replay.parkFailed(signal);
      for (const [at, checkpoint] of held.entries()) {
        held[at] = await this.write(await this.projectors.open(projection, generation, checkpoint), tables);
      }
      await this.finish(projection, generation, held, tables, amendments.at(-1)?.revision);
    };
    await this.leases.hold(partitions, whileHeld, signal);
  }

  /** Its own table comes last, as its rows are joined to the others'. */
  private async tablesOf(
    projection: Projection,
    generation: Generation,
    amendments: readonly Amendment[],
  ): Promise<Table[]> {
    const { own, sources } = await this.projectors.foldsOf(projection, generation, 0);
    const [tables, streams] = [[] as Table[], new Set(streamsOfAll(amendments))];
    for (const [at, fold] of [...sources.map((source) => source.fold), own].entries()) {
      const { ids, lost } = await affectedRows(this.log, fold.projection, amendments);
      const owned = partitionsOf(generation).map(({ index }) =>
        [...ids].filter((id) => fold !== own || bucketOf(id, generation.partitions) === index),
      );
      tables.push({ join: fold === own ? undefined : at, ids, replay: new RowReplay(this.log, fold, owned) });
      // A row's id may be one of the old values.
      if (lost.size > 0) {
        await Discards.remove(
          this.store,
          fold.projection.name,
          ({ id, stream }) => lost.has(id) && streams.has(stream),
        );
      }
    }
    return tables;
  }

  private async checkUnchanged(generation: Generation): Promise<void> {
    const entry = await this.catalog.read(generation.projection);
    const current = numbered(entry, generation.number);
    if (current?.state !== 'serving' || current.amended !== generation.amended) throw replacedMeanwhile(entry.name);
    if (openAnnexesOf(entry, generation).length === 0) return;
    await this.catalog.update(entry.name, (now) => withoutOpenAnnexes(now, generation));
    await this.retention.dropOrphans();
  }

  private async write(progress: Progress<Projector>, tables: readonly Table[]): Promise<Checkpoint> {
    const commit = async (): Promise<void> => {
      const staged = await progress.stage();
      await this.checkpoints.commit([staged.guard], staged.writes);
      progress.committed(staged);
    };
    for (const { join, replay } of tables) {
      const rows = [...(replay.rows[progress.checkpoint.partition]?.values() ?? [])];
      for (let from = 0; from < rows.length; from += ROWS_AT_ONCE) {
        await progress.consumer.replace(join, rows.slice(from, from + ROWS_AT_ONCE));
        if (progress.consumer.fullness >= 1 / 2) await commit();
      }
    }
    while (progress.consumer.hasWrites || progress.isUnfinished) await commit();
    return progress.checkpoint;
  }

  /** Takes out what else may hold the old values: samples, hashes of index keys, and the messages of failures. */
  private async finish(
    { name, joins }: Projection,
    generation: Generation,
    held: readonly Checkpoint[],
    tables: readonly Table[],
    amended: number | undefined,
  ): Promise<void> {
    const stored = this.catalog.tablesOf(generation);
    const isAffected = (join: string | undefined, id: string): boolean =>
      !!tables.at(joins.findIndex((each) => each.name === join))?.ids.has(id);
    const samples = await withoutSamples(stored, (sample) =>
      isOfHandler(sample)
        ? isAffected(sample.join, sample.id)
        : isAffected(undefined, sample.id) ||
          joins.some((join) => join.idsIn(sample.row).some((id) => isAffected(join.name, id))),
    );
    const guards = held.map((checkpoint) => {
      const halted = tables.flatMap(({ replay }) => replay.failureIn(checkpoint.partition) ?? [])[0] ?? null;
      const failedIn = halted ? this.membership.view.alive.map(({ id }) => id) : [];
      return guardOf(checkpoint, { halted, failedIn, topics: withTopics(checkpoint, ALL_TOPICS) });
    });
    await this.checkpoints.commit(guards, samples.size > 0 ? [sideWrites(stored.side.table, samples)] : []);
    const entry = await this.catalog.read(name);
    // With the guards, so that whoever writes next has read this and knows of the amendments.
    const fence = guards.map(({ value }) => guardOf(value));
    await this.catalog.replace(entry, withAmendment(entry, generation, amended), fence);
  }
}
