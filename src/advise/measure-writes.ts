import { unlessLasting } from '../consumers/failure.js';
import { bucketOf } from '../keys/bucket.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import { START } from '../log/position.js';
import { replay } from '../log/replay.js';
import type { Projection } from '../projections/define-projection.js';
import { functionsOf } from '../projections/derived-layout.js';
import { emptyDiff } from '../projections/derived-table.js';
import { Fold } from '../projections/fold.js';
import type { IndexLayout } from '../projections/indexes/index-definition.js';
import type { IndexTable } from '../projections/indexes/index-table.js';
import { ABSENT, memoryOf, type RowState } from '../projections/row-state.js';
import type { Fields } from '../values/plain-data.js';
import type { Strategy } from './advice.js';
import { checkFit } from './measure-rows.js';
import type { StoredJoins } from './stored-joins.js';
import { byStrategy, STRATEGIES, variantsOf } from './strategies.js';

const SAMPLE_BYTES = 8 * 1024 * 1024;
const UNCOUNTED = { bytes: 4 * 1024 * 1024, changes: 256 };

/** Entries written in each strategy, and the events that moved one. */
export type Churn = Record<Strategy | 'moves', number>;

interface History {
  state: RowState;
  events: number;
  /** One for each index. */
  readonly churn: readonly Churn[];
}

/** What one event made of a row, without its joins. */
interface Change {
  readonly id: string;
  readonly churn: History['churn'];
  readonly before: Fields | null;
  readonly after: Fields | null;
}

/** Replays the log for as even a sample of the rows as fits in memory, and counts what each event would write. */
export class WriteSample {
  private readonly histories = new Map<string, History>();
  private readonly fold: Fold;
  private readonly variants: readonly Record<Strategy, IndexTable>[];
  private oneIn = 1;
  private bytes = 0;
  /** They wait for each other, so that they share the reads for their joins. */
  private uncounted = { changes: [] as Change[], bytes: 0 };

  constructor(
    projection: Projection,
    layouts: readonly IndexLayout[],
    private readonly joins: StoredJoins,
  ) {
    this.fold = new Fold(projection);
    this.variants = layouts.map((layout) => variantsOf(layout, functionsOf(projection.computed)));
  }

  async read(log: EventLog, signal: AbortSignal): Promise<{ count: number; sampled: boolean }> {
    for await (const events of replay(log, START, (await log.head()).position, signal)) {
      for (const event of events) {
        const ids = unlessLasting(() => this.fold.idsOf(event)) ?? [];
        for (const id of ids) {
          if (this.isSampled(id)) this.apply(id, event);
          const { changes, bytes } = this.uncounted;
          if (changes.length >= UNCOUNTED.changes || bytes > UNCOUNTED.bytes) await this.count();
        }
      }
    }
    await this.count();
    return { count: this.sum(({ events }) => events), sampled: this.oneIn > 1 };
  }

  total(index: number, of: keyof Churn): number {
    return this.sum(({ churn }) => churn[index]?.[of] ?? 0);
  }

  private sum(valueOf: (history: History) => number): number {
    return [...this.histories.values()].reduce((sum, history) => sum + valueOf(history), 0);
  }

  private isSampled(id: string): boolean {
    return bucketOf(id, this.oneIn) === 0;
  }

  private apply(id: string, event: LogEvent): void {
    const history = this.histories.get(id) ?? this.begin(id);
    const before = history.state;
    const after = unlessLasting(() => this.fold.step(before, event, id)) ?? before;
    history.events++;
    history.state = after;
    if (after !== before) {
      this.uncounted.changes.push({ id, churn: history.churn, before: before.row, after: after.row });
      this.uncounted.bytes += before.bytes + after.bytes;
    }
    this.bytes += after.bytes - before.bytes;
    if (this.bytes > SAMPLE_BYTES) this.halve();
  }

  private async count(): Promise<void> {
    const { changes } = this.uncounted;
    this.uncounted = { changes: [], bytes: 0 };
    const join = await this.joins.readFor(changes.flatMap(({ before, after }) => [before, after]));
    for (const change of changes) {
      const [before, after] = [join(change.before), join(change.after)];
      this.variants.forEach((variants, at) => addChurn(change.churn[at] as Churn, variants, change.id, before, after));
    }
  }

  private begin(id: string): History {
    const history = {
      state: ABSENT,
      events: 0,
      churn: this.variants.map(() => ({ moves: 0, ...byStrategy(() => 0) })),
    };
    this.histories.set(id, history);
    this.bytes += memoryOf(ABSENT, id);
    return history;
  }

  /** A row that leaves the sample takes its counts along, so that those of the others cover their whole lives. */
  private halve(): void {
    this.oneIn *= 2;
    for (const [id, { state }] of this.histories) {
      if (!this.isSampled(id) && this.histories.delete(id)) this.bytes -= memoryOf(state, id);
    }
  }
}

function addChurn(
  churn: Churn,
  variants: Record<Strategy, IndexTable>,
  id: string,
  before: Fields | null,
  after: Fields | null,
): void {
  if (after) checkFit(variants.keys, id, after);
  for (const strategy of STRATEGIES) {
    const diff = emptyDiff();
    variants[strategy].diff(diff, id, before, after);
    churn[strategy] += diff.inserts.length + diff.updates.length + diff.deletes.length;
    if (strategy === 'keys' && diff.inserts.length > 0 && diff.deletes.length > 0) churn.moves++;
  }
}
