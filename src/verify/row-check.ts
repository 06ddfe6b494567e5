import { earliestOf, type Checkpoints } from '../consumers/checkpoints.js';
import { logMismatch } from '../consumers/failure.js';
import { replacedMeanwhile, type Leases } from '../consumers/leases.js';
import { EVERY_KEY } from '../keys/key-range.js';
import type { EventLog } from '../log/event-log.js';
import { START } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { idOf, type StoredRow } from '../projections/row-state.js';
import { cancelled } from '../rebuild/builds.js';
import type { Rebuilder } from '../rebuild/rebuilder.js';
import { keysOf, type TableReader } from '../store/table-reader.js';
import type { Catalog } from '../tables/catalog.js';
import { partitionsOf, type Generation } from '../tables/generation.js';
import type { GenerationTables } from '../tables/generation-tables.js';
import type { ProjectionWorkers } from '../tables/projection-workers.js';
import { isSameData } from '../values/plain-data.js';
import { kindOfDifference, type Findings } from './findings.js';
import { SecondLook, type Comparison, type Fault, type Place } from './second-look.js';

/** Checks the stored rows against a replay of the log, which is brought to exactly their checkpoints to compare. */
export class RowCheck {
  constructor(
    private readonly log: EventLog,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
    private readonly workers: ProjectionWorkers,
    private readonly rebuilder: Rebuilder,
  ) {}

  async run(projection: Projection, generation: Generation, findings: Findings): Promise<void> {
    const [live, partitions] = [this.catalog.tablesOf(generation), partitionsOf(generation)];
    const earliest = earliestOf(await this.checkpoints.readAll(partitions));
    if (!earliest) throw replacedMeanwhile(projection.name);
    if (!(await this.log.contains(earliest))) throw logMismatch(projection.name, earliest);
    const alike = { ...projection, partitions: generation.partitions };

    await this.rebuilder.withScratch(alike, earliest, findings.signal, async ({ generation: scratch, signal }) => {
      const replayed = this.catalog.tablesOf(scratch).rows;
      const look = new SecondLook(this.checkpoints, this.leases, partitions, findings, {
        table: live.rows.table,
        prepare: (reached) => this.workers.catchUp(projection, scratch, (at) => reached[at]?.position ?? START, signal),
        compare: async (places) => {
          const compared = await compare(live, replayed, places);
          // A dropped table reads as empty, and a repair would then delete every row.
          if (!(await this.catalog.stillHas(scratch))) throw cancelled(projection.name);
          return compared;
        },
      });
      const lookAt = async (from: typeof replayed, to: typeof replayed, isRight: typeof isSameData): Promise<void> => {
        for await (const rows of from.inChunks(EVERY_KEY)) {
          const areRight = await to.mapEach(keysOf(rows), (other, at) => isRight(other, rows[at]?.value));
          await look.add(rows.filter((_, at) => !areRight[at]).map((row) => ({ key: row.key, id: idOf(row) })));
          await findings.pace();
        }
        await look.flush();
      };
      await lookAt(replayed, live.rows, isSameData);
      await lookAt(live.rows, replayed, Boolean);
    });
  }
}

async function compare(
  live: GenerationTables,
  replayed: TableReader<StoredRow>,
  places: readonly Place[],
): ReturnType<Comparison['compare']> {
  const [allStored, allExpected] = await Promise.all(
    [live.rows, replayed].map((rows) => rows.getLeading(keysOf(places))),
  );
  const count = Math.min(allStored?.length ?? 0, allExpected?.length ?? 0);
  const faults = places.slice(0, count).map(async (place, at): Promise<Fault[]> => {
    const [stored, expected] = [allStored?.[at], allExpected?.[at]];
    if (isSameData(expected, stored)) return [];
    // A row with parked events is known to be behind, until they are retried.
    if (stored?.parked && (await live.parking.firstOf(place.id, 1)).events.size > 0) return [];
    // A row that the replay parks needs its parked events too, and only a rebuild brings those.
    const right = expected?.parked ? undefined : (expected ?? null);
    return [{ kind: kindOfDifference(!!expected, !!stored), index: null, ...place, right }];
  });
  return { count, faults: (await Promise.all(faults)).flat() };
}
