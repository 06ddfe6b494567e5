import type { Fields } from '../data/plain-data.js';
import type { IndexTable } from '../generations/generation-tables.js';
import { diffEntries, emptyDiff, type Diff } from '../projections/diff.js';
import { countEntries, entriesOf, hasSameEntries } from '../projections/entries.js';
import type { Item, Store } from '../store/store.js';
import { inSortedRuns } from './in-sorted-runs.js';

const EARLY_RUN = 16_000;
const FINAL_RUN = 20_000;
const DELETES_PER_COMMIT = 10_000;
/** Past this share of rows whose entries went on to change, sending them early costs more than it saves. */
const MOST_REGRETS = 0.1;
const FEWEST_TO_JUDGE = 200;

interface NewRow {
  readonly id: string;
  readonly row: Fields;
}

/**
 * One index of a bulk fold. Most keys never change, so a new row's entries are sent at once, while the store would
 * otherwise be idle. The rows for which that proved wrong, and all new rows once it often has, are settled at the end.
 */
export class BulkIndex {
  /** For each such row, the version of it whose entries were sent, if any. */
  private readonly unsettled = new Map<string, Fields | null>();
  /** New rows. Their entries are made only as they are sent. */
  private run: NewRow[] = [];
  private entriesInRun = 0;
  private sending: Promise<void> = Promise.resolve();
  private sent = 0;
  private regrets = 0;

  constructor(
    private readonly store: Store,
    private readonly index: IndexTable,
  ) {}

  change(id: string, before: Fields | null, after: Fields | null): void {
    const { layout } = this.index;
    if (before === after || (before && after && hasSameEntries(layout, before, after))) return;
    if (this.unsettled.has(id)) {
      if (!after && !this.unsettled.get(id)) this.unsettled.delete(id);
    } else if (before || this.regrets > MOST_REGRETS * Math.max(this.sent, FEWEST_TO_JUDGE)) {
      this.unsettled.set(id, before);
      if (before) this.regrets++;
    } else if (after) {
      this.run.push({ id, row: after });
      this.entriesInRun += countEntries(layout, after);
      this.sent++;
    }
  }

  /** Waits only if the store has not yet taken the run before. */
  async keepUp(): Promise<void> {
    if (this.entriesInRun < EARLY_RUN) return;
    await this.sending;
    (this.sending = this.sendRun()).catch(() => undefined);
  }

  async finish(rowOf: (id: string) => Fields | null, signal: AbortSignal): Promise<void> {
    await Promise.all([this.sending, this.sendRun()]);
    let diff = emptyDiff();
    for (const [id, before] of this.unsettled) {
      diffEntries(diff, this.index.layout, id, before, rowOf(id));
      if (diff.inserts.length + diff.updates.length + diff.deletes.length < FINAL_RUN) continue;
      signal.throwIfAborted();
      await this.settle(diff);
      diff = emptyDiff();
    }
    await this.settle(diff);
  }

  async release(): Promise<void> {
    this.unsettled.clear();
    await this.sending.catch(() => undefined);
  }

  /** A changed entry is deleted and loaded again, so that no transaction has to hold its copied fields. */
  private async settle({ inserts, updates, deletes }: Diff): Promise<void> {
    const stale = [...deletes, ...updates.map(({ key }) => key)];
    for (let at = 0; at < stale.length; at += DELETES_PER_COMMIT) {
      const writes = [{ table: this.index.entries.table, deletes: stale.slice(at, at + DELETES_PER_COMMIT) }];
      await this.store.commit({ writes });
    }
    await this.load([...inserts, ...updates]);
  }

  private sendRun(): Promise<void> {
    this.entriesInRun = 0;
    return this.load(this.entriesFor(this.run.splice(0)));
  }

  private *entriesFor(rows: readonly NewRow[]): Generator<Item> {
    for (const { id, row } of rows) yield* entriesOf(this.index.layout, id, row);
  }

  private load(entries: Iterable<Item>): Promise<void> {
    return this.store.load(this.index.entries.table, inSortedRuns(entries));
  }
}
