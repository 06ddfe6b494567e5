import pTimeout from 'p-timeout';
import type { Activities } from '../activity.js';
import type { View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Troubles } from '../cluster/troubles.js';
import type { UniqueRules } from '../commands/unique-rules.js';
import { checkpointIn, doneThrough, earliestOf } from '../consumers/checkpoints.js';
import { logMismatch, toFailure, type Failure } from '../consumers/failure.js';
import { messageOf, withoutCredentials } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import { START } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { Demand } from '../queries/demand.js';
import { progressOf } from '../rebuild/builds.js';
import { namesOf } from '../schemas/check-options.js';
import type { Store } from '../store/store.js';
import { entriesIn, entryIn, generationIn, type Catalog } from '../tables/catalog.js';
import { failureOf, partitionsOf, type CatalogEntry } from '../tables/generation.js';
import { buildFor, generationFor } from '../tables/generation-choice.js';
import type { GenerationTables } from '../tables/generation-tables.js';
import { buildersOf } from '../tables/projection-workers.js';
import { unusedGenerations, unusedTables } from '../tables/retention.js';
import { counted } from '../text/wording.js';
import { listOf } from '../values/plain-data.js';
import { computedProblemsOf } from './computed-problems.js';
import { erasureStatusOf } from './erasure-status.js';
import { lagOf, STALL_MS, type Context, type Probe } from './probes.js';
import type { ReactionStatuses } from './reaction-statuses.js';
import type { ProjectionStatus, Status, UnusedGeneration } from './status.js';

const ANSWER_MS = 3_000;

export class StatusReader {
  constructor(
    private readonly projections: readonly Projection[],
    private readonly store: Pick<Store, 'description'>,
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly catalog: Catalog,
    private readonly troubles: Troubles,
    private readonly activities: Activities,
    private readonly rules: UniqueRules,
    private readonly reactions: ReactionStatuses,
    private readonly demand: Demand,
  ) {}

  /** Answers also during an outage, with what was last seen. */
  async read(): Promise<Status> {
    const { log, membership } = this;
    if (this.demand.isActive) await this.catchUpInTime();
    const [problems, { finishedThrough }] = [new Set(this.rules.problems.values()), log.amendments];
    const probe: Probe = (part, read) =>
      pTimeout(read, { milliseconds: ANSWER_MS, message: `no answer within ${ANSWER_MS} ms` }).catch(
        (error: unknown) => {
          problems.add(`The ${part} is out of reach: ${messageOf(error)}`);
          return null;
        },
      );
    const [head, fresh, logProblem] = await Promise.all([
      probe('log', log.head()),
      probe('store', membership.refresh()),
      log.problem?.(),
    ]);
    if (head && logProblem) problems.add(logProblem);
    const view = fresh ?? membership.view;
    const context = { view, head: head?.position ?? null, probe: fresh ? probe : undefined };
    const [projections, reactions, amending] = await Promise.all([
      Promise.all(this.projections.map((each) => this.statusOf(context, each))),
      this.reactions.read(context),
      erasureStatusOf(logProblem ? { ...context, head: null } : context, log, membership, finishedThrough),
    ]);

    for (const { name, state, failure } of projections) {
      if (failure) problems.add(`Projection "${name}" has halted: ${failure.message}`);
      if (state === 'stalled') problems.add(`Projection "${name}" is behind and not moving. Is a worker running?`);
    }
    for (const trouble of this.troubles.all) problems.add(trouble);
    for (const { id, troubles } of view.alive) {
      if (id !== membership.id) for (const trouble of troubles) problems.add(`Process ${id}, ${trouble}`);
    }
    const failing = await Promise.all(this.projections.map((each) => this.computedProblemsOf(context, each)));
    const ready = problems.size === 0 && projections.every(({ generation }) => generation !== null);
    const lesser = this.projections.flatMap((each, at) => lesserProblemsOf(context, each, projections[at]));
    for (const problem of [
      ...lesser,
      ...failing.flat(),
      ...reactions.problems,
      ...amending.problems,
      ...listOf(this.activities.problem),
    ])
      problems.add(problem);
    return {
      ok: problems.size === 0,
      ready,
      problems: [...problems].map(withoutCredentials),
      store: this.store.description,
      log: log.description,
      head: context.head,
      workers: view.alive.filter(({ role }) => role !== 'none').map(({ id }) => id),
      projections,
      reactions: reactions.statuses,
      erasures: amending.erasures,
      unusedReactions: reactions.unused,
      unused: entriesIn(view).flatMap((entry) => this.unusedIn(view, entry)),
    };
  }

  /** On demand, lag says only that nobody has asked. So the status asks, and shows what then remains. */
  private async catchUpInTime(): Promise<void> {
    const signal = AbortSignal.timeout(ANSWER_MS);
    const all = Promise.allSettled(this.projections.map((each) => this.demand.meet(each, {}, undefined, signal)));
    await pTimeout(all, { milliseconds: ANSWER_MS, message: false });
  }

  private unusedIn(view: View, entry: CatalogEntry): UnusedGeneration[] {
    const whole = unusedGenerations(view, entry, this.projections);
    return entry.generations.flatMap((generation) => {
      const tables = this.catalog.tablesOf(generation);
      const parts = whole.includes(generation)
        ? [{ usedAt: generation.usedAt, tables: tables.all }]
        : unusedTables(view, entry, generation, this.projections).map(({ usedAt, digest }) => {
            return { usedAt, tables: listOf(tables.find(digest)?.reader.table) };
          });
      return parts.map(({ usedAt, tables }) => ({
        ...{ projection: entry.name, generation: generation.number },
        ...{ lastUsed: new Date(usedAt).toISOString(), tables: namesOf(tables) },
      }));
    });
  }

  private async computedProblemsOf({ view, probe }: Context, projection: Projection): Promise<string[]> {
    const generation = projection.computed.length > 0 && generationIn(view, projection);
    return (
      (generation && (await probe?.('store', computedProblemsOf(projection, this.catalog.tablesOf(generation))))) || []
    );
  }

  private async statusOf(context: Context, projection: Projection): Promise<ProjectionStatus> {
    const { view, head, probe } = context;
    const entry = entryIn(view, projection.name);
    const generation = entry && generationFor(entry, projection);
    const building = entry && buildFor(entry, projection);
    const failed = entry?.rebuildFailure;
    const tables = generation && this.catalog.tablesOf(generation);
    const checkpoints = generation ? partitionsOf(generation).flatMap((each) => checkpointIn(view, each) ?? []) : [];
    const slowest = earliestOf(checkpoints);
    let failure: Failure | null | undefined =
      checkpoints.find(({ halted }) => halted)?.halted ?? (entry && failureOf(entry, projection));
    // With no worker running, nothing else would notice that the log was replaced.
    if (!failure && slowest && head && (await probe?.('log', this.log.contains(slowest))) === false) {
      failure = toFailure(logMismatch(projection.name, slowest));
    }
    const [position] = checkpoints.map(doneThrough).sort();
    const isLagKnown = probe && position && head && failure?.code !== 'log-mismatch';
    const lag = isLagKnown ? await lagOf(this.log, position, head, probe) : { events: null, seconds: null };

    const stateOf = (): ProjectionStatus['state'] => {
      if (!probe) return 'unknown';
      if (failure) return 'halted';
      if (entry?.paused) return 'paused';
      if (!position) return building ? 'building' : 'not-built';
      if (head === null) return 'unknown';
      if (position >= head) return 'live';
      const { movedAt = 0 } = checkpoints.find((each) => doneThrough(each) === position) ?? {};
      const stillMs = Math.min((lag.seconds ?? 0) * 1_000, Math.abs(Date.now() - movedAt));
      return stillMs > STALL_MS ? 'stalled' : 'catching-up';
    };
    return {
      name: projection.name,
      state: stateOf(),
      generation: generation?.number ?? null,
      position: position ?? null,
      eventsPassed: position ? (this.log.distance(START, position) ?? null) : null,
      lag,
      partitions: checkpoints.map((each) => ({ position: doneThrough(each), owner: each.owner })),
      parked: !probe ? null : tables ? await probe('store', tables.parking.count()) : 0,
      failure: failure ? shown(failure) : null,
      rebuild: progressOf(view, building) ?? null,
      rebuildFailure: failed?.fingerprint === projection.fingerprint ? shown(failed) : null,
      tables: tables ? tableNamesOf(projection, tables) : null,
    };
  }
}

/** Problems that leave the process `ready`: they need an operator, but not every server out of service. */
function lesserProblemsOf({ view, head }: Context, projection: Projection, status?: ProjectionStatus): string[] {
  const { handlerCheck, repairFailure } = generationIn(view, projection) ?? {};
  const isUnbuilt = status?.state === 'not-built' && head !== START && buildersOf(view, projection).length === 0;
  const problems = [
    status?.parked && ` has ${counted(status.parked, 'parked event')}`,
    handlerCheck?.problem && `: ${handlerCheck.problem}`,
    repairFailure && `: its periodic repair failed: ${repairFailure}`,
    isUnbuilt && ' is not built, and no worker runs it',
  ];
  return problems.flatMap((problem) => (problem ? `Projection "${projection.name}"${problem}` : []));
}

function shown({ code, message, stream, position, revision }: Failure): Failure {
  return { code, message: withoutCredentials(message), ...(stream !== undefined && { stream, position, revision }) };
}

function tableNamesOf({ derived }: Projection, tables: GenerationTables): ProjectionStatus['tables'] {
  const namesOfKind = (wanted: string): Record<string, string> => {
    const stored = derived.flatMap(({ kind, digest }) => (kind === wanted && tables.find(digest)) || []);
    return Object.fromEntries(stored.map(({ record, reader }) => [record.layout.name, reader.table.name]));
  };
  return { rows: tables.rows.table.name, indexes: namesOfKind('index'), totals: namesOfKind('totals') };
}
