import type { Subscription } from 'rxjs';
import { Deadline } from '../async/deadline.js';
import { sharedCall } from '../async/shared-call.js';
import { doneThrough, type Checkpoint, type Checkpoints, type Partition } from '../consumers/checkpoints.js';
import { logMismatch, toFailure, type Failure } from '../consumers/failure.js';
import { hasCode, IndexTableError } from '../errors.js';
import { bucketOf } from '../keys/bucket.js';
import type { EventLog } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { DerivedLayout } from '../projections/derived-layout.js';
import type { Catalog } from '../tables/catalog.js';
import { failureOf, partitionsOf, hasTable, type CatalogEntry, type Generation } from '../tables/generation.js';
import { generationFor } from '../tables/generation-choice.js';

const POLL_MS = 100;

/** What a query reads: a derived table, one row, or neither for the whole fact table. */
export interface Need {
  readonly table?: DerivedLayout;
  readonly id?: string;
}

export function needOf({ derived }: Projection, layout: object): { readonly table: DerivedLayout } {
  return { table: derived.find((each) => each.layout === layout) as DerivedLayout };
}

export interface Wait {
  readonly need: Need;
  readonly position: Position | undefined;
  readonly resolve: (generation: Generation) => void;
  readonly reject: (error: unknown) => void;
}

/** Until its own generation is ready, a definition reads the rows and unchanged derived tables of an older one. */
export function generationWith(
  { table }: Need,
  entry: CatalogEntry | undefined,
  projection: Projection,
): Generation | undefined {
  const generation = entry && generationFor(entry, projection);
  return !table || (generation && hasTable(generation, table.digest)) ? generation : undefined;
}

/** The queries that wait for one projection to be built, or to pass a position. They share every read of the store. */
export class WaitingList {
  private readonly waits = new Set<Wait>();
  private readonly nextLook = new Deadline(() => (this.waits.size > 0 ? void this.look() : this.stopListening()));
  /** Only while waits depend on another process, as it opens a change stream. */
  private listening: Subscription | undefined;
  /** Whether any change since the last read of the store would have been heard of, and none was. */
  private isCurrent = false;
  /** The generation whose checkpoints are known to be of this log. */
  private confirmed: { readonly number: number; readonly partitions: readonly Partition[] } | undefined;

  constructor(
    private readonly projection: Projection,
    private readonly log: EventLog,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
  ) {
    checkpoints.writtenHere(projection.name).subscribe(() => this.waits.size > 0 && this.release(this.waits));
  }

  add(wait: Wait): void {
    this.waits.add(wait);
    const areOurs = this.release([wait]);
    if (this.waits.has(wait)) this.nextLook.within(areOurs || this.isCurrent ? POLL_MS : 0);
  }

  delete(wait: Wait): void {
    this.waits.delete(wait);
  }

  private listen(): void {
    this.listening = this.checkpoints.changesOf(this.projection.name).subscribe(() => {
      this.isCurrent = false;
      void this.look();
    });
    void this.look();
  }

  private stopListening(): void {
    this.listening?.unsubscribe();
    [this.listening, this.isCurrent] = [undefined, false];
  }

  /** Ends the waits that are over. Says whether the rest need only commits of this process, which it hears of anyway. */
  private release(waits: Iterable<Wait>, entry = this.catalog.recent(this.projection.name)): boolean {
    const { checkpoints, projection } = this;
    let areOurs = !projection.inline;
    for (const wait of waits) {
      const generation = generationWith(wait.need, entry, projection);
      const behind = generation && this.behind(generation, wait);
      if (generation && behind?.length === 0) this.end(wait).resolve(generation);
      for (const partition of behind ?? []) checkpoints.await(partition, wait.position as Position);
      areOurs &&= !!behind?.every((partition) => checkpoints.isOurs(partition));
    }
    return areOurs;
  }

  private readonly look = sharedCall(async (): Promise<void> => {
    const waits = [...this.waits];
    if (waits.length === 0) return;
    this.isCurrent = this.listening !== undefined;
    const left = (): Wait[] => waits.filter((wait) => this.waits.has(wait));
    try {
      const entry = await this.readPositions(waits.some(({ position }) => position !== undefined));
      const areOurs = this.release(this.waits, entry);
      // Only checkpoints that were read after a wait began can tell it of a halt: an older one may have been cleared.
      for (const wait of left()) {
        const failure = this.failureFor(wait, entry);
        if (failure) this.end(wait).reject(halted(this.projection.name, failure));
      }
      if (this.waits.size > 0 && !areOurs && !this.listening) this.listen();
    } catch (error) {
      const isMismatch = hasCode(error, 'halted');
      for (const wait of left()) if (!isMismatch || wait.position !== undefined) this.end(wait).reject(error);
      if (isMismatch) this.release(left());
      this.isCurrent = false;
    }
    this.nextLook.within(POLL_MS);
  });

  /** Reads the catalog and, if wanted, the checkpoints of the generation that it names. */
  private async readPositions(needsCheckpoints: boolean): Promise<CatalogEntry> {
    const { catalog, checkpoints, projection, confirmed } = this;
    const { name } = projection;
    const [entry] = await Promise.all([catalog.read(name), checkpoints.readAll(confirmed?.partitions ?? [])]);
    const generation = generationFor(entry, projection);
    if (!generation || !needsCheckpoints || generation.number === confirmed?.number) return entry;
    const partitions = partitionsOf(generation);
    // Positions of two logs compare, but mean nothing to each other.
    for (const checkpoint of await checkpoints.readAll(partitions)) {
      if (!(await this.log.contains(checkpoint))) throw halted(name, toFailure(logMismatch(name, checkpoint)));
    }
    this.confirmed = { number: generation.number, partitions };
    return entry;
  }

  /** The partitions that could hold the answer and were not seen to pass the position. Nothing, if that is unknown. */
  private behind({ number, edition = 0 }: Generation, { need: { id }, position }: Wait): Partition[] | undefined {
    if (position === undefined) return [];
    if (this.confirmed?.number !== number) return undefined;
    const { partitions } = this.confirmed;
    const isBehind = (seen?: Checkpoint): boolean =>
      !seen || doneThrough(seen) < position || (seen.edition ?? 0) > edition || seen.halted?.code === 'log-mismatch';
    const holders = id === undefined ? partitions : [partitions[bucketOf(id, partitions.length)] as Partition];
    return holders.filter((partition) => isBehind(this.checkpoints.lastSeen(partition)));
  }

  private failureFor(wait: Wait, entry: CatalogEntry): Failure | undefined {
    const generation = generationWith(wait.need, entry, this.projection);
    if (!generation) return failureOf(entry, this.projection);
    return this.behind(generation, wait)?.flatMap((each) => this.checkpoints.lastSeen(each)?.halted ?? [])[0];
  }

  private end(wait: Wait): Wait {
    this.delete(wait);
    return wait;
  }
}

function halted(projection: string, { message, stream, position }: Failure): IndexTableError {
  const details = { projection, ...(stream !== undefined && position !== undefined && { stream, position }) };
  return new IndexTableError('halted', `Projection "${projection}" has halted: ${message}`, { details });
}
