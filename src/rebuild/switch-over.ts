import type { Clock } from '../cluster/clock.js';
import { guardOf, type Checkpoint } from '../consumers/checkpoints.js';
import { Overtaken } from '../consumers/failure.js';
import type { Leases } from '../consumers/leases.js';
import { hasCode } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import type { Catalog } from '../tables/catalog.js';
import {
  derivedOf,
  hasTable,
  numbered,
  partitionsOf,
  withChanged,
  withoutFailureOf,
  type Generation,
} from '../tables/generation.js';
import { generationFor } from '../tables/generation-choice.js';
import type { ProjectionWorkers } from '../tables/projection-workers.js';
import { cancelled, type Build } from './builds.js';

/** The old generation stands still during the last round, so that one must be short. */
const SHORT_ROUND_MS = 500;
const MOST_ROUNDS = 20;

/** Repeats a round of catching up until one is short. */
export async function untilShort(catchUp: () => Promise<void>): Promise<void> {
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const startedAt = performance.now();
    await catchUp();
    if (performance.now() - startedAt <= SHORT_ROUND_MS) return;
  }
}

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
    const catchUp = async (): Promise<void> => {
      const { position } = await this.log.head();
      await this.workers.catchUp(projection, generation, () => position, signal);
    };

    build.advance({ phase: 'catching-up' });
    await untilShort(catchUp);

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

  /** One commit: the new generation serves, and an old one with the same tables takes no more writes. */
  private async promote(
    generation: Generation,
    old: Generation | undefined,
    held: readonly Checkpoint[],
  ): Promise<void> {
    const current = await this.catalog.read(generation.projection);
    if (!numbered(current, generation.number)) throw cancelled(generation.projection);
    const now = this.clock.now();
    const replaced = numbered(current, old?.number);
    const retired = !!replaced && hasSameTables(replaced, generation);
    let entry = withChanged(current, generation.number, { state: 'serving', since: now, usedAt: now, checkedAt: now });
    if (retired) entry = withChanged(entry, replaced.number, { state: 'retired', since: now });
    const guards = held.map((checkpoint) => guardOf(checkpoint, { retired }));
    await this.catalog.replace(current, withoutFailureOf(entry, generation), guards);
  }
}

function hasSameTables(one: Generation, other: Generation): boolean {
  const tables = derivedOf(one);
  const isAsLarge = one.partitions === other.partitions && tables.length === derivedOf(other).length;
  return isAsLarge && tables.every(({ digest }) => hasTable(other, digest));
}
