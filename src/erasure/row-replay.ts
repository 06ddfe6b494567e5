import { isLasting, toFailure, type Failure } from '../consumers/failure.js';
import { toParkedItem } from '../consumers/parking.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import { START, type Position } from '../log/position.js';
import { ABSENT } from '../projections/row-state.js';
import type { GenerationFold } from '../tables/generation-fold.js';
import type { Refolded } from '../tables/projector.js';
import type { SideChanges } from '../tables/row-batch.js';
import { rowEvents } from '../tables/row-events.js';

const STREAMS_AT_ONCE = 256;

interface Row extends Refolded {
  failure?: Failure;
}

/** Folds some rows of one table from the start of the log, for each partition that has them, up to where that stands. */
export class RowReplay {
  /** By partition, and then by id. */
  readonly rows: readonly Map<string, Row>[];
  private reached: readonly Position[];

  constructor(
    private readonly log: EventLog,
    private readonly fold: GenerationFold,
    idsByPartition: readonly (readonly string[])[],
  ) {
    const start = (id: string): [string, Row] => [id, { id, state: ABSENT, parked: new Map() }];
    this.rows = idsByPartition.map((ids) => new Map(ids.map(start)));
    this.reached = idsByPartition.map(() => START);
  }

  async advance(positions: readonly Position[], signal: AbortSignal): Promise<void> {
    const before = this.reached;
    await this.read(this.rows, before, positions, signal, (row, event) => this.apply(row, event));
    this.reached = positions;
  }

  /** Sets every event of each failed row aside, so that a retry or a discard can fold the row from its start. */
  async parkFailed(signal: AbortSignal): Promise<void> {
    const failed = this.rows.map((rows) => new Map([...rows].filter(([, { failure }]) => failure)));
    const park = (row: Row, event: LogEvent): void => {
      const { key, value } = toParkedItem(row.id, event, row.failure?.position === event.position ? row.failure : null);
      row.parked.set(key, value);
      row.state = { ...ABSENT, parked: true };
    };
    await this.read(failed, [], this.reached, signal, park);
  }

  failureIn(partition: number): Failure | undefined {
    return [...(this.rows[partition]?.values() ?? [])].find(({ failure }) => failure)?.failure;
  }

  private apply(row: Row, event: LogEvent): void {
    if (row.failure) return;
    const side: SideChanges = new Map();
    try {
      row.state = this.fold.apply(row.state, event, row.id, side);
    } catch (error) {
      if (!isLasting(error)) throw error;
      [row.state, row.failure] = [ABSENT, toFailure(error)];
    }
    if (row.state.parked) for (const [key, value] of side) row.parked.set(key, value);
  }

  private async read(
    partitions: readonly Map<string, Row>[],
    after: readonly Position[],
    through: readonly Position[],
    signal: AbortSignal,
    use: (row: Row, event: LogEvent) => void,
  ): Promise<void> {
    const { log, fold } = this;
    const ids = [...new Set(partitions.flatMap((rows) => [...rows.keys()]))];
    const stretch = { after: after.toSorted()[0], through: through.toSorted().at(-1) ?? START, signal };
    const atOnce = fold.projection.id ? ids.length : STREAMS_AT_ONCE;
    for (let from = 0; from < ids.length; from += atOnce) {
      for await (const { event, ids: own } of rowEvents(
        log,
        fold.projection,
        ids.slice(from, from + atOnce),
        stretch,
      )) {
        if (log.amendments.isErased(event.stream)) continue;
        partitions.forEach((rows, at) => {
          if (event.position <= (after[at] ?? START) || event.position > (through[at] ?? START)) return;
          for (const row of own.flatMap((id) => rows.get(id) ?? [])) use(row, event);
        });
      }
    }
  }
}
