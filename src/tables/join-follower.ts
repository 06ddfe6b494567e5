import { IndexTableError } from '../errors.js';
import { encodeKey } from '../keys/key-codec.js';
import { beyond, under } from '../keys/key-range.js';
import { linksTo, type Link } from '../projections/joins/link-table.js';
import type { Scanned, Store } from '../store/store.js';
import type { TableReader } from '../store/table-reader.js';
import { isSameData } from '../values/plain-data.js';
import type { FoldedRows } from './folded-rows.js';
import type { Folds } from './generation-fold.js';
import { Joiner, type JoinedRow, type Row } from './joiner.js';
import type { RowBatch } from './row-batch.js';

const LINKS_PER_COMMIT = 10_000;
const ROWS_AT_ONCE = 2_000;
/** Joins may make a batch heavier than its events showed. Past this many times a commit's limits it is split. */
const MOST_OVERWEIGHT = 8;

/** A row of the other projection that has changed. The rows linked to it are joined again up to `cursor`. */
type Pending = { readonly join: string; readonly id: string; cursor: string | null };

/** Keeps one partition's joins current. One change may reach a million rows, so the work can span many commits. */
export class JoinFollower {
  private readonly joiner: Joiner;
  private readonly links = new Map<string, TableReader<Link>>();

  constructor(
    private readonly folds: Folds,
    private readonly partition: number,
    private readonly rows: FoldedRows,
    sources: readonly FoldedRows[],
    private readonly commitLimits: Store['commitLimits'],
  ) {
    this.joiner = new Joiner(
      folds,
      sources.map(({ fetch }) => fetch),
    );
    for (const { record, reader } of folds.tables.derived) {
      if (record.kind === 'links') this.links.set(record.layout.name, reader as TableReader<Link>);
    }
  }

  /**
   * Joins a staged batch's rows, and adds as many other rows as `room`, a share of a commit, allows.
   * The rest is recorded as pending in the same batch. Says whether any work is pending after it.
   */
  async follow(batch: RowBatch, sources: readonly RowBatch[], hadPending: boolean, room: number): Promise<boolean> {
    await this.joinChanged(batch);
    const stored = hadPending
      ? await this.folds.tables.side.scan(under('pending', this.partition), ROWS_AT_ONCE)
      : undefined;
    const pending = new Map(stored?.items.map(({ key, value }) => [key, value as Pending]));
    for (const key of pending.keys()) batch.side.set(key, null);
    this.folds.sources.forEach(({ join }, at) => {
      for (const [id, { before, after }] of sources[at]?.rows ?? []) {
        if (isSameData(join.copyOf(before.row), join.copyOf(after.row))) continue;
        pending.set(this.keyOf(join.name, id), { join: join.name, id, cursor: null });
      }
    });
    const left = await this.workOff([...pending.values()], batch, room);
    for (const each of left) batch.side.set(this.keyOf(each.join, each.id), each);
    return left.length > 0 || stored?.more === true;
  }

  private async joinChanged(batch: RowBatch): Promise<void> {
    const changed = [...batch.rows].map(([id, { after }]): Row => ({ id, state: after }));
    for (let from = 0; from < changed.length; from += ROWS_AT_ONCE) {
      for (const joined of await this.joiner.join(changed.slice(from, from + ROWS_AT_ONCE))) keep(batch, joined);
      if (changed.length > 1 && this.fullnessOf(batch) > MOST_OVERWEIGHT) {
        throw new IndexTableError('too-large', 'The joined rows are more than one commit can hold');
      }
    }
  }

  /** Gives what is left, with its cursors moved on. It always gets somewhere, however full the batch. */
  private async workOff(pending: Pending[], batch: RowBatch, room: number): Promise<Pending[]> {
    const fullAt = this.fullnessOf(batch) + room / 2;
    const isFull = (): boolean => this.fullnessOf(batch) >= fullAt;
    for (let budget = Math.ceil(LINKS_PER_COMMIT * room); pending.length > 0 && budget > 0 && !isFull();) {
      const some = pending.slice(0, ROWS_AT_ONCE);
      const limit = Math.ceil(Math.min(budget, 4 * ROWS_AT_ONCE) / some.length);
      const scans = await Promise.all(some.map((each) => this.linksOf(each, limit)));
      const ids = scans.flatMap(({ items }) => items.map(({ value }) => String(value.id)));
      let done = await this.joinAgain(ids, batch, isFull);
      budget -= done;
      const unfinished = some.filter((each, at) => {
        const { items, more } = scans[at] as Scanned<Link>;
        const own = Math.min(done, items.length);
        [done, each.cursor] = [done - own, items[own - 1]?.key ?? each.cursor];
        return more || own < items.length;
      });
      pending = [...pending.slice(some.length), ...unfinished];
    }
    return pending;
  }

  private linksOf({ join, id, cursor }: Pending, limit: number): Promise<Scanned<Link>> {
    const range = linksTo(this.partition, id);
    return (this.links.get(join) as TableReader<Link>).scan(cursor === null ? range : beyond(range, cursor), limit);
  }

  /** Gives how many of the first rows are done. */
  private async joinAgain(ids: readonly string[], batch: RowBatch, isFull: () => boolean): Promise<number> {
    let done = 0;
    while (done < ids.length) {
      const some = ids.slice(done, done + ROWS_AT_ONCE);
      const states = await this.rows.fetch(some, 1);
      const missing = some.findIndex((id) => !states.has(id));
      const rows = (missing < 0 ? some : some.slice(0, missing)).map((id) => ({ id, state: states.get(id) }) as Row);
      for (const joined of await this.joiner.join(rows)) {
        const before = states.get(joined.id) as Row['state'];
        if (!batch.rows.has(joined.id) && !isSameData(before.row, joined.state.row)) keep(batch, joined, before);
        done++;
        if (isFull()) return done;
      }
    }
    return done;
  }

  private fullnessOf({ weight }: RowBatch): number {
    return Math.max(weight.items / this.commitLimits.items, weight.bytes / this.commitLimits.bytes);
  }

  private keyOf(join: string, id: string): string {
    return encodeKey('pending', this.partition, join, id);
  }
}

/** Without `before`, the batch has the row already. */
function keep(batch: RowBatch, { id, state, weight }: JoinedRow, before?: Row['state']): void {
  const change = batch.rows.get(id);
  batch.weight.items += 1 + weight.items;
  batch.weight.bytes += weight.bytes + state.bytes + (before?.bytes ?? -(change?.after.bytes ?? 0));
  if (change) change.after = state;
  else if (before) batch.rows.set(id, { before, after: state, ...weight });
}
