import pLimit from 'p-limit';
import { Alarm } from '../async/alarm.js';
import { allFinished } from '../async/all-finished.js';
import type { Member, View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import { isLasting, Overtaken } from '../consumers/failure.js';
import { hasCode } from '../errors.js';
import { withJoined } from '../events/readers-of.js';
import type { Amendment } from '../log/amendments/amendment.js';
import type { Projection } from '../projections/define-projection.js';
import { rowsFingerprintOf, type Outline } from '../projections/fingerprint.js';
import type { RowRules } from '../projections/row-rules.js';
import { progressOf, type Builds } from '../rebuild/builds.js';
import { entriesIn, entryIn, TRUST_MS, type Catalog } from '../tables/catalog.js';
import type { Dropper } from '../tables/drop.js';
import {
  builtFor,
  lacksAmendment,
  nameOf,
  UNCHECKED,
  withAmendment,
  without,
  type CatalogEntry,
  type Generation,
} from '../tables/generation.js';
import { canKeep } from '../tables/generation-choice.js';
import type { Retention } from '../tables/retention.js';
import { streamsOfAll, streamsReadBy } from './affected-rows.js';
import type { Refolder } from './refolder.js';

const POLL_MS = 250;
const GENERATIONS_AT_ONCE = 8;

/** Brings every generation in the store in line with some amendments, whichever release has built it. */
export class AmendedTables {
  constructor(
    private readonly projections: readonly Projection[],
    private readonly membership: Membership,
    private readonly catalog: Catalog,
    private readonly builds: Builds,
    private readonly dropper: Dropper,
    private readonly retention: Retention,
    private readonly refolder: Refolder,
  ) {}

  /** The projections of this app that read one of the streams. */
  readersOf(streams: readonly string[]): Projection[] {
    const reads = (rules: RowRules): boolean => streamsReadBy(rules, streams).length > 0;
    return this.projections.filter((projection) => withJoined<RowRules>([projection]).some(reads));
  }

  /** The generations that neither this process nor a running one could fold again. */
  unfoldableIn(view: View): Generation[] {
    return generationsIn(view).filter(
      (each) => each.state === 'serving' && !this.ownFor(each) && !view.alive.some((member) => isAble(member, each)),
    );
  }

  /** It waits for builds that began earlier, as frequent erasures would otherwise never let a long one end. */
  async amendAll(amendments: readonly Amendment[], signal: AbortSignal): Promise<void> {
    const [alarm, limit] = [new Alarm(this.membership.views, signal), pLimit(GENERATIONS_AT_ONCE)];
    const [retiredAt, seen] = [new Map<string, number>(), new Map<string, Generation>()];
    try {
      for (; ; signal.throwIfAborted()) {
        const view = await this.membership.refresh();
        await alarm.sleep(0);
        const behind = behindIn(view, amendments);
        for (const generation of behind) seen.set(nameOf(generation), generation);
        // A process writes on for a moment after its scratch tables have left the catalog.
        const isWritten = [...seen.values()].some((each) => each.state === 'scratch' && progressOf(view, each));
        if (behind.length === 0 && !isWritten) break;
        const step = (generation: Generation): Promise<boolean> =>
          this.step(view, generation, amendments, retiredAt, signal).catch(unlessRaced);
        const steps = behind.map((generation) => limit(step, generation));
        await allFinished(steps);
        if (!(await Promise.all(steps)).includes(true)) await alarm.sleep(POLL_MS);
      }
    } finally {
      alarm.stop();
    }
    for (const { name } of entriesIn(this.membership.view)) await this.catalog.update(name, withoutMessages);
    await this.retention.dropOrphans();
  }

  /** Folds again the generations that the leading process lacks the code for, where this is the first one that has it. */
  async assist(view: View, leader: Member, amendments: readonly Amendment[], signal: AbortSignal): Promise<void> {
    for (const generation of behindIn(view, amendments).filter(({ state }) => state === 'serving')) {
      const [first] = [leader, ...view.alive].filter((member) => isAble(member, generation));
      if (first?.id !== this.membership.id) continue;
      await this.step(view, generation, amendments, new Map(), signal).catch(unlessRaced);
      await this.membership.nudge();
    }
  }

  /** False if it can only wait. */
  private async step(
    view: View,
    generation: Generation,
    amendments: readonly Amendment[],
    retiredAt: Map<string, number>,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { state, projection, number } = generation;
    const own = this.ownFor(generation);
    const retire = (): Promise<void> =>
      this.dropper.retire(view, entryIn(view, projection) as CatalogEntry, [generation]);
    if (own && !this.readersOf(streamsOfAll(amendments)).includes(own)) {
      await this.catalog.update(projection, (entry) => withAmendment(entry, generation, amendments.at(-1)?.revision));
    } else if (state === 'serving' && own) {
      // Where its rows cannot be brought in line, it is built anew, and the build then shows why it fails.
      await this.refolder
        .refold(own, generation, amendments, signal)
        .catch((error: Error) => (isLasting(error) ? retire() : Promise.reject(error)));
    } else if (state === 'serving') {
      if (!this.unfoldableIn(view).includes(generation)) return false;
      await retire();
    } else {
      if (state === 'building' && !this.builds.isAbandoned(view, generation)) return false;
      // A reader that has not yet seen it retire would take a dropped table for an empty one.
      if (!retiredAt.has(nameOf(generation)) && state === 'retired')
        retiredAt.set(nameOf(generation), performance.now());
      if (performance.now() < (retiredAt.get(nameOf(generation)) ?? -Infinity) + TRUST_MS) return false;
      await this.catalog.update(projection, (entry) =>
        without(entry, (each) => each.number === number && each.state === state),
      );
      await this.membership.nudge();
    }
    return true;
  }

  private ownFor(generation: Generation): Projection | undefined {
    return this.projections.find((each) => canFold(each, generation));
  }
}

function generationsIn(view: View): Generation[] {
  return entriesIn(view).flatMap(({ generations }) => generations);
}

function behindIn(view: View, amendments: readonly Amendment[]): Generation[] {
  return generationsIn(view).filter((each) => lacksAmendment(each, amendments.at(-1)?.revision));
}

function canFold(definition: Outline, generation: Generation): boolean {
  const hasRows = rowsFingerprintOf(definition) === builtFor(generation).rowsFingerprint;
  return hasRows && !!definition.needs && canKeep(definition, generation);
}

function isAble({ projections }: Member, generation: Generation): boolean {
  return projections.some((definition) => canFold(definition, generation));
}

function unlessRaced(error: Error): false {
  if (error instanceof Overtaken || hasCode(error, 'not-ready', 'outcome-unknown')) return false;
  throw error;
}

/** They may quote an event. What has failed is then tried again, and fails anew if it must. */
function withoutMessages(entry: CatalogEntry): CatalogEntry {
  const failures = entry.failures.filter(({ code }) => code === 'aborted');
  const hasProblem = ({ handlerCheck, repairFailure }: Generation): boolean =>
    !!(handlerCheck?.problem ?? repairFailure);
  const hasFailure = failures.length < entry.failures.length || !!entry.rebuildFailure;
  if (!hasFailure && !entry.generations.some(hasProblem)) return entry;
  const generations = entry.generations.map((each) => ({
    ...each,
    ...(each.handlerCheck?.problem && { handlerCheck: { ...UNCHECKED, at: 0, ms: 0 } }),
    ...(each.repairFailure && { repairFailure: null, checkedAt: 0 }),
  }));
  return { ...entry, failures, generations, rebuildFailure: null };
}
