import type { Clock } from '../cluster/clock.js';
import { guardOf, type Checkpoint } from '../consumers/checkpoints.js';
import { Overtaken } from '../consumers/failure.js';
import type { Leases } from '../consumers/leases.js';
import { hasCode } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import type { Catalog } from '../tables/catalog.js';
import { generationFor, partitionsOf, withChanged, type Generation } from '../tables/generation.js';
import type { ProjectionWorkers } from '../tables/projection-workers.js';
import { cancelled, type Build } from './builds.js';

/** The old generation stands still during the last round, so that one must be short. */
const SHORT_ROUND_MS = 500;
const MOST_ROUNDS = 20;

/** Catches a loaded generation up, and makes it the one that serves at a moment when the old one is not ahead of it. */
export class SwitchOver {
  constructor(
    private readonly log: EventLog,
    private readonly clock: Clock,
    private readonly catalog: Catalog,
    private readonly leases: Leases,
    private readonly workers: ProjectionWorkers,
  ) {}

  async to(build: Build): Promise<void> {
    const { projection, generation, signal } = build;
    const catchUp = async (): Promise<number> => {
      const startedAt = performance.now();
      const { position } = await this.log.head();
      await this.workers.catchUp(projection, generation, () => position, signal);
      return performance.now() - startedAt;
    };

    build.advance({ phase: 'catching-up' });
    for (let round = 1; (await catchUp()) > SHORT_ROUND_MS && round < MOST_ROUNDS; round++);

    for (;;) {
      const old = generationFor(await this.catalog.read(projection.name), projection);
      if (old?.number === generation.number) return;
      const finish = (held: readonly Checkpoint[]): Promise<void> =>
        catchUp().then(() => this.promote(generation, old, held));
      try {
        return await (old ? this.leases.hold(partitionsOf(old), finish, signal) : finish([]));
      } catch (error) {
        if (!(error instanceof Overtaken || hasCode(error, 'outcome-unknown', 'not-ready'))) throw error;
      }
    }
  }

  /** One commit: the new generation serves, and the old one of the same definition takes no more writes. */
  private async promote(
    generation: Generation,
    old: Generation | undefined,
    held: readonly Checkpoint[],
  ): Promise<void> {
    const current = await this.catalog.read(generation.projection);
    if (!current.generations.some(({ number }) => number === generation.number)) throw cancelled(generation.projection);
    const now = this.clock.now();
    const retired = old?.fingerprint === generation.fingerprint;
    let entry = withChanged(current, generation.number, { state: 'serving', since: now, usedAt: now, checkedAt: now });
    if (retired) entry = withChanged(entry, old.number, { state: 'retired', since: now });
    entry = { ...entry, failures: entry.failures.filter(({ fingerprint }) => fingerprint !== generation.fingerprint) };
    const guards = held.map((checkpoint) => guardOf(checkpoint, { retired }));
    await this.catalog.replace(current, entry, guards);
  }
}
