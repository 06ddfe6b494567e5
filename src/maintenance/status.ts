import pTimeout from 'p-timeout';
import { counted } from '../data/wording.js';
import { IndexTableError, messageOf, withoutCredentials } from '../errors.js';
import { partitionsOf, type Checkpoint } from '../generations/checkpoints.js';
import { logMismatch, toFailure } from '../generations/failure.js';
import { failureOf, generationFor, ownGeneration, type Failure, type Generation } from '../generations/generation.js';
import { PARKED_KEYS } from '../generations/notes.js';
import { START, type Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { workersAmong } from '../workers/assignment.js';
import type { BuildProgress, View } from '../workers/member.js';
import type { Runtime } from '../workers/runtime.js';
import { unusedGenerations } from './drop.js';

const ANSWER_MS = 3_000;
/** A projection with events waiting is stalled once it has not moved for this long. */
const STALL_MS = 30_000;

export interface ProjectionStatus {
  readonly name: string;
  readonly state: 'not-built' | 'building' | 'catching-up' | 'live' | 'paused' | 'stalled' | 'halted' | 'unknown';
  /** The generation that answers queries. */
  readonly generation: number | null;
  /** Every partition has come at least this far. */
  readonly position: Position | null;
  /** How many events lie before that position, where the log can count them. */
  readonly eventsPassed: number | null;
  /** In events, where the log can count them; and as the age of the oldest event that is waiting. */
  readonly lag: { readonly events: number | null; readonly seconds: number | null };
  readonly partitions: readonly { readonly position: Position; readonly owner: string | null }[];
  /** `null` while the store is out of reach. */
  readonly parked: number | null;
  readonly failure: Failure | null;
  readonly rebuild: BuildProgress | null;
  /** In MongoDB, the names of the collections. */
  readonly tables: { readonly rows: string; readonly indexes: Readonly<Record<string, string>> } | null;
}

/** Tables that no definition in the config or in a running process has a use for. */
export interface UnusedGeneration {
  readonly projection: string;
  readonly generation: number;
  /** To the hour, as ISO text. */
  readonly lastUsed: string;
  readonly tables: readonly string[];
}

/** What only this process knows to be wrong. */
export interface LocalProblems {
  readonly unready: Iterable<string>;
  readonly others: Iterable<string>;
}

export interface Status {
  /** True when there are no problems. */
  readonly ok: boolean;
  /** True when every projection is built, and no problem keeps the app from serving. */
  readonly ready: boolean;
  readonly problems: readonly string[];
  readonly store: string;
  readonly log: string;
  /** The log's last event. `null` while the log is out of reach. */
  readonly head: Position | null;
  /** The processes that run workers. */
  readonly workers: readonly string[];
  readonly projections: readonly ProjectionStatus[];
  /** `drop` removes them. */
  readonly unused: readonly UnusedGeneration[];
}

/** Answers also during an outage, with what was last seen. */
export async function statusOf(
  runtime: Runtime,
  definitions: readonly Projection[],
  local: LocalProblems,
): Promise<Status> {
  const { store, log, cluster } = runtime;
  const problems = new Set<string>(local.unready);
  const probe: Probe = (part, read) => {
    const message = new IndexTableError('unavailable', `no answer within ${ANSWER_MS} ms`);
    return pTimeout(read, { milliseconds: ANSWER_MS, message }).catch((error: unknown) => {
      problems.add(`The ${part} is out of reach: ${messageOf(error)}`);
      return null;
    });
  };

  const [head, fresh] = await Promise.all([probe('log', log.head()), probe('store', cluster.refresh())]);
  const view = fresh ?? cluster.view;
  const context = { runtime, view, head: head?.position ?? null, probe: fresh ? probe : undefined };
  const projections = await Promise.all(definitions.map((definition) => projectionStatusOf(context, definition)));

  for (const { name, state, failure } of projections) {
    if (failure) problems.add(`Projection "${name}" has halted: ${failure.message}`);
    if (state === 'stalled') problems.add(`Projection "${name}" is behind and not moving. Is a worker running?`);
  }
  for (const [task, message] of cluster.troubles) problems.add(`${task}: ${message}`);
  for (const { id, troubles } of view.alive) {
    if (id !== cluster.id) for (const trouble of troubles) problems.add(`Process ${id}, ${trouble}`);
  }
  const ready = problems.size === 0 && projections.every(({ generation }) => generation !== null);
  const lesser = definitions.flatMap((each, at) =>
    lesserProblemsOf(context, each, projections[at] as ProjectionStatus),
  );
  for (const problem of [...lesser, ...local.others]) problems.add(problem);
  const unused = [...view.catalog.values()].flatMap((entry) => unusedGenerations(view, entry, definitions));
  const workers = view.alive.filter(({ role }) => role !== 'none').map(({ id }) => id);
  return {
    ...{
      ok: problems.size === 0,
      ready,
      problems: [...problems].map(withoutCredentials),
      store: store.description,
      log: log.description,
    },
    head: context.head,
    workers,
    projections,
    unused: unused.map((generation) => ({
      projection: generation.projection,
      generation: generation.number,
      lastUsed: new Date(generation.usedAt).toISOString(),
      tables: runtime.catalog.tablesOf(generation).all.map(({ name }) => name),
    })),
  };
}

/** These need an operator, but taking every server out of service for them would do more harm. */
function lesserProblemsOf({ view, head }: Context, projection: Projection, status: ProjectionStatus): string[] {
  const entry = view.catalog.get(projection.name);
  const { handlerCheck, repairFailure } = (entry && generationFor(entry, projection)) ?? {};
  const builders = workersAmong(view.alive, ({ projections }) =>
    projections.some(({ fingerprint }) => fingerprint === projection.fingerprint),
  );
  const problems = [
    status.parked && ` has ${counted(status.parked, 'parked event')}`,
    handlerCheck?.problem && `: ${handlerCheck.problem}`,
    repairFailure && `: its periodic repair failed: ${repairFailure}`,
    status.state === 'not-built' && head !== START && builders.length === 0 && ' is not built, and no worker runs it',
  ];
  return problems.flatMap((problem) => (problem ? `Projection "${projection.name}"${problem}` : []));
}

type Probe = <Result>(part: 'log' | 'store', read: Promise<Result>) => Promise<Result | null>;

interface Context {
  readonly runtime: Runtime;
  readonly view: View;
  readonly head: Position | null;
  /** Absent while the store is out of reach. */
  readonly probe: Probe | undefined;
}

async function projectionStatusOf(context: Context, projection: Projection): Promise<ProjectionStatus> {
  const { runtime, view, probe } = context;
  const entry = view.catalog.get(projection.name);
  const generation = entry && generationFor(entry, projection);
  const building = entry && ownGeneration(entry, projection, 'building');
  const checkpoints = generation ? partitionsOf(generation).flatMap(({ key }) => view.checkpoints.get(key) ?? []) : [];
  const slowest = checkpoints.toSorted((one, other) => (one.position < other.position ? -1 : 1))[0];
  const recorded = checkpoints.find(({ halted }) => halted)?.halted ?? (entry && failureOf(entry, projection));
  const failure = recorded ?? (slowest && (await mismatchOf(context, slowest))) ?? null;
  const lag =
    probe && slowest && failure?.code !== 'log-mismatch'
      ? await lagOf(context, slowest)
      : { events: null, seconds: null };
  const notes = generation && runtime.catalog.tablesOf(generation).notes;
  const progress = view.alive
    .flatMap(({ builds }) => builds)
    .find((build) => build.projection === projection.name && build.generation === building?.number);

  const stateOf = (): ProjectionStatus['state'] => {
    if (!probe) return 'unknown';
    if (failure) return 'halted';
    if (entry?.paused) return 'paused';
    if (!slowest) return building ? 'building' : 'not-built';
    if (context.head === null) return 'unknown';
    if (slowest.position >= context.head) return 'live';
    return Math.min((lag.seconds ?? 0) * 1_000, Math.abs(Date.now() - slowest.movedAt)) > STALL_MS
      ? 'stalled'
      : 'catching-up';
  };
  return {
    name: projection.name,
    state: stateOf(),
    generation: generation?.number ?? null,
    position: slowest?.position ?? null,
    eventsPassed: (slowest && runtime.log.distance(START, slowest.position)) ?? null,
    lag,
    partitions: checkpoints.map(({ position, owner }) => ({ position, owner })),
    parked: !probe ? null : notes ? await probe('store', notes.count(PARKED_KEYS)) : 0,
    failure: failure && shown(failure),
    rebuild: progress ?? null,
    tables: generation ? tableNamesOf(runtime, generation) : null,
  };
}

/** With no worker running, nothing else would notice that the log was replaced. */
async function mismatchOf({ runtime, head, probe }: Context, checkpoint: Checkpoint): Promise<Failure | undefined> {
  const isOfThisLog = head !== null && probe ? await probe('log', runtime.log.contains(checkpoint)) : null;
  return isOfThisLog === false ? toFailure(logMismatch(checkpoint)) : undefined;
}

function shown({ code, message, stream, position }: Failure): Failure {
  return { code, message: withoutCredentials(message), ...(stream !== undefined && { stream, position }) };
}

async function lagOf(
  { runtime: { log }, head, probe }: Context,
  { position }: Checkpoint,
): Promise<ProjectionStatus['lag']> {
  if (head === null) return { events: null, seconds: null };
  if (position >= head) return { events: 0, seconds: 0 };
  const ageOfNext = async (): Promise<number> => {
    for await (const [next] of log.read(position, head))
      if (next) return Math.abs(Date.now() - next.recordedAt) / 1_000;
    return 0;
  };
  return { events: log.distance(position, head) ?? null, seconds: (await probe?.('log', ageOfNext())) ?? null };
}

function tableNamesOf({ catalog }: Runtime, generation: Generation): ProjectionStatus['tables'] {
  const { rows, indexes } = catalog.tablesOf(generation);
  const names = indexes.map(({ layout, entries }) => [layout.name, entries.table.name] as const);
  return { rows: rows.table.name, indexes: Object.fromEntries(names) };
}
