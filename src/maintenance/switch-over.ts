import { hasCode } from '../errors.js';
import { guardOf, type Checkpoint } from '../generations/checkpoints.js';
import { generationFor, withChanged, type Generation } from '../generations/generation.js';
import { Overtaken, type Leases } from '../workers/leases.js';
import type { Runtime } from '../workers/runtime.js';
import { cancelled, type Build } from './build.js';
import { catchUp } from './catch-up.js';

/** The old generation stands still during the last round, so that one must be short. */
const SHORT_ROUND_MS = 500;
const MOST_ROUNDS = 20;

/** Catches a loaded generation up, and makes it the one that serves at a moment when the old one is not ahead of it. */
export async function switchOver(runtime: Runtime, leases: Leases, build: Build): Promise<void> {
  const { projection, generation, signal } = build;
  const catchUpWithHead = async (): Promise<number> => {
    const startedAt = performance.now();
    const { position } = await runtime.log.head();
    await catchUp(runtime, projection, generation, () => position, signal);
    return performance.now() - startedAt;
  };

  build.advance({ phase: 'catching-up' });
  for (let round = 1; (await catchUpWithHead()) > SHORT_ROUND_MS && round < MOST_ROUNDS; round++);

  for (;;) {
    const old = generationFor(await runtime.catalog.read(projection.name), projection);
    if (old?.number === generation.number) return;
    const finish = async (held: readonly Checkpoint[]): Promise<void> => {
      await catchUpWithHead();
      await promote(runtime, build, old, held);
    };
    try {
      return await (old ? leases.hold(old, finish, signal) : finish([]));
    } catch (error) {
      if (!(error instanceof Overtaken || hasCode(error, 'outcome-unknown', 'not-ready'))) throw error;
    }
  }
}

/** One commit: the new generation serves, and the old one of the same definition takes no more writes. */
async function promote(
  { catalog, cluster }: Runtime,
  { projection, generation }: Build,
  old: Generation | undefined,
  held: readonly Checkpoint[],
): Promise<void> {
  const current = await catalog.read(projection.name);
  if (!current.generations.some(({ number }) => number === generation.number)) throw cancelled(projection.name);
  const now = cluster.now();
  const retired = old?.fingerprint === generation.fingerprint;
  let entry = withChanged(current, generation.number, { state: 'serving', since: now, usedAt: now, checkedAt: now });
  if (retired) entry = withChanged(entry, old.number, { state: 'retired', since: now });
  entry = { ...entry, failures: entry.failures.filter(({ fingerprint }) => fingerprint !== generation.fingerprint) };
  const guards = held.map((checkpoint) => guardOf(checkpoint, { retired }));
  if (!(await catalog.replace(current, entry, guards))) throw new Overtaken();
  await cluster.nudge();
}
