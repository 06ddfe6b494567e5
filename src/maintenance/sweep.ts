import { CHECKPOINT_KEYS, type Checkpoint } from '../generations/checkpoints.js';
import { generationFor, without, type CatalogEntry, type Generation } from '../generations/generation.js';
import { ownerOfTable } from '../generations/generation-tables.js';
import { RETIRED_KEPT_MS, UNUSED_KEPT_MS } from '../generations/lifetimes.js';
import { CONTROL } from '../generations/shared-tables.js';
import { TableReader } from '../store/table-reader.js';
import type { View } from '../workers/member.js';
import type { Runtime } from '../workers/runtime.js';

/** Takes generations out of the catalog first, so that no reader trusts a table that is being dropped. */
export async function sweep(
  runtime: Runtime,
  view: View,
  isAbandoned: (generation: Generation) => boolean,
): Promise<void> {
  const { catalog, cluster } = runtime;
  for (const seen of view.catalog.values()) {
    const isDue = (entry: CatalogEntry, generation: Generation): boolean =>
      isAbandoned(generation) || isExpired(view, entry, generation, cluster.now());
    // The view can vouch only for the generations that it shows.
    const due = new Set(seen.generations.filter((generation) => isDue(seen, generation)).map(({ number }) => number));
    if (due.size === 0) continue;
    await catalog.update(seen.name, (entry) => without(entry, (each) => due.has(each.number) && isDue(entry, each)));
    await dropOrphans(runtime);
  }
}

/** Drops the tables and checkpoints of generations that the catalog no longer lists. */
export async function dropOrphans({ store, catalog }: Runtime): Promise<void> {
  // Listed before the catalog is read, as a generation is registered before anything of it is made.
  const [tables, checkpoints] = await Promise.all([
    store.listTables(),
    new TableReader<Checkpoint>(store, CONTROL).all(CHECKPOINT_KEYS),
  ]);
  const owners = new Map(tables.map((table) => [table, ownerOfTable(table)]));
  const names = new Set(
    [...owners.values(), ...checkpoints.map(({ value }) => value)].flatMap((each) => each?.projection ?? []),
  );
  const entries = new Map(await Promise.all([...names].map(async (name) => [name, await catalog.read(name)] as const)));
  const isOrphan = (projection: string, number: number): boolean => {
    const entry = entries.get(projection);
    return (
      entry !== undefined && number <= entry.lastNumber && !entry.generations.some((each) => each.number === number)
    );
  };

  const deletes = checkpoints.filter(({ value }) => isOrphan(value.projection, value.generation)).map(({ key }) => key);
  if (deletes.length > 0) await store.commit({ writes: [{ table: CONTROL, deletes }] });
  for (const [table, owner] of owners)
    if (owner && isOrphan(owner.projection, owner.number)) await store.dropTable(table);
}

function isExpired(view: View, entry: CatalogEntry, generation: Generation, now: number): boolean {
  if (generation.state === 'retired') return now - generation.since > RETIRED_KEPT_MS;
  const isUsedLater = ({ state, usedAt, number }: Generation): boolean =>
    state === 'serving' && (usedAt - generation.usedAt || number - generation.number) > 0;
  return (
    generation.state === 'serving' &&
    now - generation.usedAt > UNUSED_KEPT_MS &&
    entry.generations.some(isUsedLater) &&
    !view.alive.some(({ projections }) =>
      projections.some((each) => each.name === entry.name && generationFor(entry, each) === generation),
    )
  );
}
