import { setTimeout } from 'node:timers/promises';
import type { Clock } from '../cluster/clock.js';
import type { View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import { checkpointIn, guardOf } from '../consumers/checkpoints.js';
import { untilNotOvertaken } from '../consumers/failure.js';
import { IndexTableError } from '../errors.js';
import type { Projection } from '../projections/define-projection.js';
import { namesOf, unknownName } from '../schemas/check-options.js';
import type { Store } from '../store/store.js';
import { entriesIn, entryIn, TRUST_MS, type Catalog } from './catalog.js';
import { Discards } from './discards.js';
import { partitionsOf, without, type CatalogEntry, type Generation } from './generation.js';
import type { Refits } from './refits.js';
import { unusedGenerations, unusedTables, type Retention } from './retention.js';

/** So that another projection can take the name. The entry itself stays, as its numbers must never be used again. */
const FORGOTTEN: Partial<CatalogEntry> = { paused: false, failures: [], rebuildFailure: null };

/** Removes a projection that the config no longer has or, of one that it has, the tables that nothing uses. */
export class Dropper {
  constructor(
    private readonly projections: readonly Projection[],
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly membership: Membership,
    private readonly catalog: Catalog,
    private readonly retention: Retention,
    private readonly refits: Refits,
  ) {}

  async has(name: string): Promise<boolean> {
    return (await this.catalog.read(name)).generations.length > 0;
  }

  async drop(name: string, signal: AbortSignal): Promise<{ generations: number[] }> {
    const isRemoved = !this.projections.some((projection) => projection.name === name);
    await this.membership.join();
    if (!isRemoved) await this.retireUnusedTables(name, signal);
    const numbers = await untilNotOvertaken(() => this.retireUnused(name, isRemoved));
    // A process that only reads is in no view. By then it has seen the change, and takes no dropped table for empty.
    if (numbers.length > 0) await setTimeout(TRUST_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
    if (isRemoved) await Discards.remove(this.store, name);
    await this.catalog.update(name, (entry) => without(entry, ({ number }) => numbers.includes(number)));
    await this.retention.dropOrphans();
    return { generations: numbers };
  }

  private async retireUnusedTables(name: string, signal: AbortSignal): Promise<void> {
    const view = await this.membership.refresh();
    const entry = entryIn(view, name);
    for (const generation of entry?.generations ?? []) {
      const unused = entry ? unusedTables(view, entry, generation, this.projections) : [];
      if (unused.length > 0) await this.refits.remove(generation, unused, signal);
    }
  }

  private async retireUnused(name: string, isRemoved: boolean): Promise<number[]> {
    const view = await this.membership.refresh();
    const entry = entryIn(view, name);
    const refuse = (reason: string): IndexTableError =>
      new IndexTableError('invalid-input', `Projection "${name}" is in use: ${reason}`, {
        details: { projection: name },
      });
    const configured = 'the config has it. Take it out of the config first';
    if (!entry)
      throw isRemoved ? unknownName('The store', 'projection', name, namesOf(entriesIn(view))) : refuse(configured);
    const user = view.alive.find(({ projections }) => namesOf(projections).includes(name));
    if (isRemoved && user) throw refuse(`process ${user.id} runs it. Stop that first`);
    // Those that are retired already may be what is left of a drop that was cut short.
    const retired = entry.generations.filter(({ state }) => state === 'retired');
    const doomed = isRemoved ? entry.generations : [...unusedGenerations(view, entry, this.projections), ...retired];
    if (!isRemoved && doomed.length === 0) throw refuse(configured);
    await this.retire(view, { ...entry, ...(isRemoved && FORGOTTEN) }, doomed);
    return doomed.map(({ number }) => number);
  }

  /** They then take no more writes. Throws `Overtaken` if the view is stale. */
  async retire(view: View, entry: CatalogEntry, doomed: readonly Generation[]): Promise<void> {
    const retire = (generation: Generation): Generation =>
      doomed.includes(generation) ? { ...generation, state: 'retired', since: this.clock.now() } : generation;
    const changed = { ...entry, generations: entry.generations.map(retire) };
    const checkpoints = doomed.flatMap(partitionsOf).flatMap((partition) => checkpointIn(view, partition) ?? []);
    const guards = checkpoints.map((checkpoint) => guardOf(checkpoint, { retired: true }));
    await this.catalog.replace(entry, changed, guards);
  }
}
