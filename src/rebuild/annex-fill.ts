import pMap from 'p-map';
import { guardOf, type Checkpoint, type Checkpoints, type Partition } from '../consumers/checkpoints.js';
import { untilNotOvertaken } from '../consumers/failure.js';
import { bucketOf } from '../keys/bucket.js';
import { beyond, EVERY_KEY } from '../keys/key-range.js';
import { limits } from '../limits.js';
import { checkRow, rowError, type DerivedTable } from '../projections/derived-table.js';
import { idOf, rowOf } from '../projections/row-state.js';
import { chunks } from '../store/chunks.js';
import type { Item, KeyRange, Store, Writes } from '../store/store.js';
import { keysOf } from '../store/table-reader.js';
import { partitionsOf } from '../tables/generation.js';
import type { GenerationTables } from '../tables/generation-tables.js';
import { journalRange, type JournalItem } from '../tables/journal.js';
import { Drafts, isEmpty, sideWrites, type SideChanges } from '../tables/row-batch.js';
import { labelledFields, Sampler } from '../tables/samples.js';
import { bytesOf } from '../values/freeze.js';
import type { Fields } from '../values/plain-data.js';
import { cancelled, type Build } from './builds.js';
import { DerivedLoader, RUN } from './derived-loader.js';

const ROWS_PER_READ = 10_000;
const CHANGES_PER_COMMIT = 5_000;

interface ScannedRow {
  readonly id: string;
  readonly row: Fields | null;
}

/**
 * Fills an annex from its generation's rows, while writes go on. From `start` on, each commit to those rows is in the
 * annex's journal. So the scan can take each row as it was at the start, and the journal then brings the tables up to date.
 */
export class AnnexFill {
  private readonly derived: readonly DerivedTable[];
  private readonly sampler: Sampler;
  /** All that were taken. They are few, so each commit writes them again. */
  private readonly samples: SideChanges = new Map();

  constructor(
    private readonly build: Build,
    private readonly tables: GenerationTables,
    /** The generation's checkpoints, from which on every writer keeps the journal. */
    private readonly start: readonly Checkpoint[],
    private readonly store: Store,
    private readonly checkpoints: Checkpoints,
  ) {
    this.derived = tables.derived.map(({ derived }) => derived);
    this.sampler = new Sampler(0, [], labelledFields(tables, build.projection.computed));
  }

  /** `pace` is awaited after each chunk of rows. */
  async scan(pace?: () => Promise<void>): Promise<void> {
    const { signal } = this.build;
    const loader = new DerivedLoader(this.store, this.tables.derived);
    let failure: { readonly error: unknown } | undefined;
    const load = async (rows: readonly ScannedRow[]): Promise<void> => {
      const runs = chunks(rows, RUN, (each) => [each, this.check(each)]);
      for (const { outputs } of runs) await loader.add(outputs);
      for (const each of rows) this.sampler.sampleComputed(each, this.samples);
    };
    const fail = (error: unknown): void => void (failure ??= { error });
    // One chunk is stored while the next is read. Stopping by a throw would leave a write on its way.
    const rows = this.rowsAtStart(() => failure !== undefined || signal.aborted, fail);
    await pMap(rows, (chunk) => load(chunk).then(pace).catch(fail), { concurrency: 2 });
    if (failure) throw failure.error;
    signal.throwIfAborted();
    await loader.finish();
    // Under the guard, as the table is the serving generation's, and the rows may have been erased since.
    const samples = [sideWrites(this.tables.side.table, this.samples)].filter((each) => !isEmpty(each));
    await untilNotOvertaken(async () => this.commit(await this.checkpoint(), samples));
  }

  /** Applies what the journal holds, and removes it from there. */
  async catchUp(): Promise<void> {
    for (let range: KeyRange | undefined = EVERY_KEY; range;) {
      this.build.signal.throwIfAborted();
      const from: KeyRange = range;
      range = await untilNotOvertaken(() => this.applyFirstOf(from));
    }
  }

  private async *rowsAtStart(isOver: () => boolean, fail: (error: unknown) => void): AsyncGenerator<ScannedRow[]> {
    let previous: string | undefined;
    try {
      for await (const items of this.tables.rows.inChunks(EVERY_KEY, ROWS_PER_READ)) {
        if (isOver()) return;
        const rows = new Map(items.map((item) => [idOf(item), rowOf(item.value)]));
        yield* this.asAtStart(rows, journalRange(previous, (previous = items.at(-1)?.key)));
      }
      yield* this.asAtStart(new Map(), journalRange(previous, undefined));
    } catch (error) {
      fail(error);
    }
  }

  /** A row that has changed, come or gone since the start is given as its first change found it. */
  private async *asAtStart(rows: Map<string, Fields | null>, range: KeyRange): AsyncGenerator<ScannedRow[]> {
    // On a cluster, only a write makes sure that the journal is read no earlier than the rows were.
    await untilNotOvertaken(async () => this.commit(await this.checkpoint()));
    let previous: string | undefined;
    for await (const items of this.tables.journal.inChunks(range)) {
      const firsts = this.changesIn(items).filter(({ id }) => previous !== (previous = id));
      for (const { id } of firsts) rows.delete(id);
      yield firsts.map(({ id, before }) => ({ id, row: before }));
    }
    yield Array.from(rows, ([id, row]) => ({ id, row }));
  }

  /** Gives what is left of the range. */
  private async applyFirstOf(range: KeyRange): Promise<KeyRange | undefined> {
    const checkpoint = await this.checkpoint();
    const { items, more } = await this.tables.journal.scan(range, CHANGES_PER_COMMIT);
    const weightOf = ({ id, before, after }: JournalItem): number =>
      this.check({ id, row: before }) + this.check({ id, row: after });
    const most = { items: CHANGES_PER_COMMIT, weight: this.store.commitLimits.items / 2 };
    const [first] = chunks(items, most, (item) => [item, this.isAfterStart(item.value) ? weightOf(item.value) : 0]);
    const last = first?.outputs.at(-1);
    if (!first || !last) return undefined;

    const net = new Map<string, JournalItem>();
    for (const change of this.changesIn(first.outputs)) {
      net.set(change.id, { ...change, before: (net.get(change.id) ?? change).before });
    }
    const drafts = new Drafts(this.tables.derived);
    for (const { id, before, after } of net.values()) {
      drafts.change(id, before, after);
      this.sampler.sampleComputed({ id, row: after }, this.samples);
    }
    const done = { table: this.tables.journal.table, deletes: keysOf(first.outputs) };
    const writes = [...(await drafts.toWrites()), sideWrites(this.tables.side.table, this.samples), done];
    await this.commit(
      checkpoint,
      writes.filter((each) => !isEmpty(each)),
    );
    return more || first.outputs.length < items.length ? beyond(range, last.key) : undefined;
  }

  private changesIn(items: readonly Item<JournalItem>[]): JournalItem[] {
    return items.map(({ value }) => value).filter((change) => this.isAfterStart(change));
  }

  /** Before the start, some writers may have kept the journal and others not. */
  private isAfterStart({ id, version }: JournalItem): boolean {
    return version >= (this.start[bucketOf(id, this.start.length)] as Checkpoint).version;
  }

  /** Gives the number of the row's items. */
  private check({ id, row }: ScannedRow): number {
    try {
      const items = row ? checkRow(this.derived, row, 0).items : 0;
      // Measuring a row takes time, and only one with many entries can copy too much.
      return row && items * limits.rowBytes > limits.copiedBytesPerRow
        ? checkRow(this.derived, row, bytesOf(row)).items
        : items;
    } catch (cause) {
      throw rowError(this.build.projection.name, id, cause);
    }
  }

  /** The annex's own, which guards its writes, so that one whose reply was lost cannot land twice or late. */
  private async checkpoint(): Promise<Checkpoint> {
    const checkpoint = await this.checkpoints.read(partitionsOf(this.build.generation)[0] as Partition);
    if (!checkpoint) throw cancelled(this.build.projection.name);
    return checkpoint;
  }

  private commit(checkpoint: Checkpoint, writes?: readonly Writes[]): Promise<void> {
    return this.checkpoints.commit([guardOf(checkpoint)], writes);
  }
}
