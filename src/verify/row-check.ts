import { earliestOf, type Checkpoint, type Checkpoints } from '../consumers/checkpoints.js';
import { logMismatch } from '../consumers/failure.js';
import { replacedMeanwhile, type Leases } from '../consumers/leases.js';
import { bucketOf } from '../keys/bucket.js';
import { amendedMeanwhile } from '../log/amendments/amendment.js';
import type { EventLog } from '../log/event-log.js';
import { START } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { Fold } from '../projections/fold.js';
import { idOf, rowOf, type StoredRow } from '../projections/row-state.js';
import { cancelled, type Build, type Builds } from '../rebuild/builds.js';
import type { BulkLoader } from '../rebuild/bulk-loader.js';
import type { TableReader } from '../store/table-reader.js';
import type { Catalog } from '../tables/catalog.js';
import { lacksAmendment, numbered, partitionsOf, withoutOpenAnnexes, type Generation } from '../tables/generation.js';
import type { ProjectionWorkers } from '../tables/projection-workers.js';
import { isSameData } from '../values/plain-data.js';
import { compareWithCopy, lookForDifferences, type Copied } from './copy-check.js';
import type { Findings } from './findings.js';
import type { Pace } from './pace.js';
import { SecondLook } from './second-look.js';

/** Checks the stored rows against a replay of the log, which is brought to exactly their checkpoints to compare. */
export class RowCheck {
  constructor(
    private readonly log: EventLog,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
    private readonly workers: ProjectionWorkers,
    private readonly builds: Builds,
    private readonly loader: BulkLoader,
  ) {}

  async run(projection: Projection, generation: Generation, findings: Findings): Promise<void> {
    const earliest = earliestOf(await this.checkpoints.readAll(partitionsOf(generation)));
    if (!earliest) throw replacedMeanwhile(projection.name);
    if (!(await this.log.contains(earliest))) throw logMismatch(projection.name, earliest);
    const alike = { ...projection, partitions: generation.partitions };
    const plan = { derived: projection.derived.filter(({ kind }) => kind === 'links') };
    await this.builds.withScratch(alike, plan, findings.signal, async (scratch) => {
      const pace = findings.startPace(scratch.signal);
      await this.loader.load([scratch], earliest, { readsAll: true });
      scratch.signal.throwIfAborted();
      await this.compare(generation, scratch, findings, pace);
    });
  }

  private async compare(generation: Generation, build: Build, findings: Findings, pace: Pace): Promise<void> {
    const [{ catalog }, { projection, generation: scratch, signal }] = [this, build];
    const [live, replayed] = [catalog.tablesOf(generation), catalog.tablesOf(scratch)];
    const fold = new Fold(projection, [], projection.joins);
    const ownPartOf = (stored?: StoredRow): unknown =>
      stored && { ...stored, row: fold.ownPartOf(rowOf(stored) ?? {}) };
    let reached: readonly Checkpoint[] = [];
    const rows: Copied<StoredRow> = {
      ...{ name: null, live: live.rows, copy: replayed.rows, idOf },
      isExcused: async ({ id }, stored, expected) =>
        // A row with parked events is known to be behind, until they are retried. So is a join that is being followed.
        (!!stored?.parked && (await live.parking.firstOf(id, 1)).events.size > 0) ||
        (!!reached[bucketOf(id, reached.length)]?.unfinishedAfter &&
          isSameData(ownPartOf(stored), ownPartOf(expected))),
      // A row that the replay parks needs its parked events too, and only a rebuild brings those.
      mends: (expected) => !expected?.parked,
    };
    const sources = [...live.sources].map(([join, reader]): Copied<StoredRow> => {
      return { name: `joined.${join}`, live: reader, copy: replayed.sources.get(join) as TableReader<StoredRow>, idOf };
    });
    for (const copied of [...sources, rows]) {
      const look = new SecondLook(this.checkpoints, this.leases, partitionsOf(generation), findings, {
        table: copied.live.table,
        prepare: (checkpoints) => {
          reached = checkpoints;
          return this.workers.catchUp(projection, scratch, (at) => checkpoints[at]?.position ?? START, signal);
        },
        compare: async (places) => {
          const compared = await compareWithCopy(copied, places);
          if (compared.faults.length > 0) await this.refuseDuringAmendment(generation, scratch);
          // A dropped table reads as empty, and a repair would then delete every row.
          if (!(await catalog.stillHas(scratch))) throw cancelled(projection.name);
          if (findings.repair && compared.faults.length > 0) {
            await catalog.update(projection.name, (entry) => withoutOpenAnnexes(entry, generation));
          }
          return compared;
        },
      });
      await lookForDifferences(copied, look, pace);
    }
  }

  /** The replay may lack events that the stored rows still have, or the other way round. */
  private async refuseDuringAmendment({ projection, number }: Generation, scratch: Generation): Promise<void> {
    const { amendments } = this.log;
    await amendments.catchUp();
    const entry = await this.catalog.read(projection);
    const both = [number, scratch.number].flatMap((each) => numbered(entry, each) ?? []);
    if (both.some((each) => lacksAmendment(each, amendments.unfinished.at(-1)?.revision))) throw amendedMeanwhile();
  }
}
