import type { Membership } from '../cluster/membership.js';
import { guardOf, type Checkpoint, type Checkpoints } from '../consumers/checkpoints.js';
import { untilNotOvertaken } from '../consumers/failure.js';
import type { Leases } from '../consumers/leases.js';
import type { EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import type { Catalog } from './catalog.js';
import { failureOf, partitionsOf, withoutProblems } from './generation.js';
import { generationFor } from './generation-choice.js';

/** An operator's pause and resume. */
export class Controls {
  constructor(
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
  ) {}

  /** Resolves once no worker, in any process, applies events to the projection. */
  async pause(projection: Projection): Promise<void> {
    const entry = await this.catalog.update(projection.name, (now) => (now.paused ? now : { ...now, paused: true }));
    const generation = generationFor(entry, projection);
    if (generation) await this.leases.hold(partitionsOf(generation), () => undefined);
  }

  async resume(projection: Projection): Promise<void> {
    await this.catalog.update(projection.name, (current) => {
      const generation = generationFor(current, projection);
      // Where events can be scavenged, only the operator can tell that rows are right though a replay gives others.
      const entry = generation && !this.log.appendOnly ? withoutProblems(current, generation, true) : current;
      return entry.paused ? { ...entry, paused: false } : entry;
    });
    await this.clearFailures(projection, { failedIn: [] });
    await this.membership.nudge();
  }

  /** Lets workers try a halted partition or a failed build again, as the code may have been fixed. */
  async clearFailures(projection: Projection, changes: Partial<Checkpoint> = {}): Promise<void> {
    const entry = await this.catalog.update(projection.name, (current) => {
      const failure = failureOf(current, projection);
      return failure ? { ...current, failures: current.failures.filter((each) => each !== failure) } : current;
    });
    const generation = generationFor(entry, projection);
    await untilNotOvertaken(async () => {
      for (const checkpoint of await this.checkpoints.readAll(generation ? partitionsOf(generation) : [])) {
        if (checkpoint.halted) await this.checkpoints.commit([guardOf(checkpoint, { ...changes, halted: null })]);
      }
    });
  }
}
