import { setTimeout } from 'node:timers/promises';
import pRetry from 'p-retry';
import { unknownName } from '../data/check-options.js';
import { hasCode, IndexTableError } from '../errors.js';
import { guardOf } from '../generations/checkpoints.js';
import { Discards } from '../generations/discards.js';
import { generationFor, without, type CatalogEntry, type Generation } from '../generations/generation.js';
import { TRUST_MS } from '../generations/lifetimes.js';
import type { Projection } from '../projections/define-projection.js';
import { Overtaken } from '../workers/leases.js';
import type { View } from '../workers/member.js';
import type { Runtime } from '../workers/runtime.js';
import { dropOrphans } from './sweep.js';

/** The generations that neither these definitions nor any running process reads or keeps current. */
export function unusedGenerations(view: View, entry: CatalogEntry, own: readonly Projection[]): Generation[] {
  const users = [...own, ...view.alive.flatMap(({ projections }) => projections)];
  const used = users.filter(({ name }) => name === entry.name).map((user) => generationFor(entry, user));
  return entry.generations.filter((generation) => generation.state === 'serving' && !used.includes(generation));
}

/** Removes a projection that the config no longer has or, of one that it has, the generations that nothing uses. */
export async function drop(
  runtime: Runtime,
  definitions: readonly Projection[],
  name: string,
  signal: AbortSignal,
): Promise<{ generations: number[] }> {
  const { catalog, cluster, store } = runtime;
  const isRemoved = !definitions.some((definition) => definition.name === name);
  await cluster.join();
  const numbers = await pRetry(() => retireUnused(runtime, definitions, name, isRemoved), {
    minTimeout: 10,
    shouldRetry: ({ error }) => error instanceof Overtaken || hasCode(error, 'outcome-unknown'),
  });
  // A process that only reads is in no view. By then it has seen the change, and takes no dropped table for empty.
  if (numbers.length > 0) await setTimeout(TRUST_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
  if (isRemoved) await Discards.removeAll(store, name);
  await catalog.update(name, (entry) => without(entry, ({ number }) => numbers.includes(number)));
  await dropOrphans(runtime);
  return { generations: numbers };
}

async function retireUnused(
  { catalog, checkpoints, cluster }: Runtime,
  definitions: readonly Projection[],
  name: string,
  isRemoved: boolean,
): Promise<number[]> {
  const view = await cluster.refresh();
  const entry = view.catalog.get(name);
  if (!entry) throw unknownName('The store', 'projection', name, view.catalog.keys());
  const refuse = (reason: string): IndexTableError =>
    new IndexTableError('invalid-input', `Projection "${name}" is in use: ${reason}`, {
      details: { projection: name },
    });
  const user = view.alive.find(({ projections }) => projections.some((each) => each.name === name));
  if (isRemoved && user) throw refuse(`process ${user.id} runs it. Stop that first`);
  // Those that are retired already may be what is left of a drop that was cut short.
  const retired = entry.generations.filter(({ state }) => state === 'retired');
  const doomed = isRemoved ? entry.generations : [...unusedGenerations(view, entry, definitions), ...retired];
  if (!isRemoved && doomed.length === 0) throw refuse('the config has it. Take it out of the config first');

  const retire = (generation: Generation): Generation =>
    doomed.includes(generation) ? { ...generation, state: 'retired', since: cluster.now() } : generation;
  const changed = { ...entry, generations: entry.generations.map(retire), ...(isRemoved && FORGOTTEN) };
  const reached = await Promise.all(doomed.map((generation) => checkpoints.readAll(generation)));
  const guards = reached.flat().flatMap((checkpoint) => (checkpoint ? guardOf(checkpoint, { retired: true }) : []));
  if (!(await catalog.replace(entry, changed, guards))) throw new Overtaken();
  return doomed.map(({ number }) => number);
}

/** So that another projection can take the name. The entry itself stays, as its numbers must never be used again. */
const FORGOTTEN: Partial<CatalogEntry> = { paused: false, failures: [] };
