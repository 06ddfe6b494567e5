import type { Aggregate } from '../commands/define-aggregate.js';
import { EMPTY_STREAM, evolve, type StreamState } from '../commands/stream-state.js';
import { unlessLasting } from '../consumers/failure.js';
import { IndexTableError, messageOf, streamDeleted } from '../errors.js';
import { storedTypesOf, type DeclaredType, type EventSchemas } from '../events/define-events.js';
import { isInternal } from '../events/names.js';
import { readEvent } from '../events/read-event.js';
import { declarationsOf, readersOf, type Readers } from '../events/readers-of.js';
import { checkEventSize, toJson } from '../events/to-json.js';
import { currentVersionOf, schemaOfVersion } from '../events/versioned.js';
import { limits } from '../limits.js';
import { redacted } from '../log/amendments/amender.js';
import { ERASED, type Changes } from '../log/amendments/amendment.js';
import { NO_STREAM, type EventLog, type LogEvent } from '../log/event-log.js';
import { RowShape } from '../projections/paths/row-shape.js';
import { anObject, checkValue, unknownName } from '../schemas/check-options.js';
import { jsonSchemaOf } from '../schemas/json-schema.js';
import { pathsMatching, valueAt } from '../values/paths.js';
import { fieldOf, isSameData } from '../values/plain-data.js';
import { aggregateOf } from './amended-streams.js';

export interface CheckedRedaction {
  /** Under each name that the log may have for a type. */
  readonly changes: Changes;
  /** How many events it changes, of those up to `revision`. */
  readonly events: number;
  readonly revision: number;
}

type Definition = Readers & { readonly aggregates: readonly Aggregate[] };

/** Refuses a redaction that would leave events unreadable, or that would seem to remove a value and not do so. */
export async function checkRedaction(
  log: EventLog,
  definition: Definition,
  stream: string,
  given: Changes,
): Promise<CheckedRedaction> {
  const [readers, aggregate] = [readersOf(definition, stream), aggregateOf(definition.aggregates, stream)];
  const changes = underStoredNames(toPlain(given), readers);
  const found = new Map<string, Set<string>>();
  const folds: Record<'before' | 'after', StreamState | undefined> = { before: EMPTY_STREAM, after: EMPTY_STREAM };
  let [events, revision, growth] = [0, NO_STREAM, 0];
  for await (const batch of log.readStream(stream)) {
    if (batch.at(-1)?.type === ERASED) throw streamDeleted(stream);
    const after = batch.map((event) => redacted(event, changes));
    for (const [at, event] of batch.entries()) {
      const [own, declared] = [fieldOf(changes, event.type) ?? {}, declarationsOf(readers, event.type)];
      const paths = found.get(declared[0]?.type ?? event.type) ?? new Set();
      if (!isInternal(event.type)) found.set(declared[0]?.type ?? event.type, paths);
      for (const path of Object.keys(own)) if (pathsMatching(event.data, path).length > 0) paths.add(path);
      for (const each of declared) checkEvent(event, after[at] as LogEvent, each, own);
      if (after[at] === event) continue;
      events++;
      growth +=
        checkEventSize(`Event ${event.type}`, JSON.stringify(after[at]?.data)) - JSON.stringify(event.data).length;
    }
    revision = batch.at(-1)?.revision ?? revision;
    if (aggregate) foldOn(aggregate, folds, batch, after);
  }
  if (revision === NO_STREAM) throw new IndexTableError('not-found', `There is no stream ${JSON.stringify(stream)}`);
  if (growth > limits.redactionGrowthBytes) {
    throw new IndexTableError(
      'too-large',
      `A redaction may add at most ${limits.redactionGrowthBytes} bytes to a stream`,
    );
  }
  for (const [type, paths] of Object.entries(given)) checkNames(type, Object.keys(paths), found, readers);
  return { changes, events, revision };
}

function toPlain(given: Changes): Changes {
  checkValue('redact', 'changes', given, anObject, 'invalid-input');
  for (const [type, paths] of Object.entries(given)) {
    checkValue('redact', type, paths, anObject, 'invalid-input');
    const empty = Object.keys(paths).find((path) => paths[path] === undefined);
    if (empty !== undefined) throw refusal(`"${empty}" of ${type} needs a value, such as "" or null`);
  }
  if (Object.values(given).every((paths) => Object.keys(paths).length === 0))
    throw refusal('it names no path to change');
  const json = toJson('The redaction', given);
  checkEventSize('The redaction', json);
  return JSON.parse(json) as Changes;
}

function underStoredNames(changes: Changes, readers: readonly EventSchemas[]): Changes {
  const renamed = readers
    .flatMap((events) => [...storedTypesOf(events)])
    .flatMap(([name, declared]) => {
      const own = declared !== 'ignored' && fieldOf(changes, declared.type);
      return own ? [[name, { ...own, ...fieldOf(changes, name) }] as const] : [];
    });
  return { ...changes, ...Object.fromEntries(renamed) };
}

function checkEvent(before: LogEvent, after: LogEvent, declared: DeclaredType, own: Changes[string]): void {
  const old = Object.keys(own).length > 0 && unlessLasting(() => readEvent(before, declared, ''));
  if (!old) return;
  let data: unknown;
  try {
    ({ data } = readEvent(after, declared, ''));
  } catch (cause) {
    throw refusal(messageOf(cause));
  }
  if (before.version === currentVersionOf(declared.schema)) return;
  // An older version may keep the value at another path, from which its upcast takes it.
  for (const [path, value] of Object.entries(own)) {
    const stays = pathsMatching(data, path).some(
      (at) => isSameData(valueAt(data, at), valueAt(old.data, at)) && !isSameData(valueAt(data, at), value),
    );
    if (!stays || pathsMatching(before.data, path).length > 0) continue;
    throw refusal(
      `version ${before.version} of ${declared.type}, at position ${before.position}, has no "${path}". Also name the path that its value comes from`,
    );
  }
}

function foldOn(
  aggregate: Aggregate,
  folds: Record<'before' | 'after', StreamState | undefined>,
  before: readonly LogEvent[],
  after: readonly LogEvent[],
): void {
  const { before: from } = folds;
  folds.before = from && unlessLasting(() => evolve(aggregate, from, before));
  try {
    folds.after = folds.before && folds.after && evolve(aggregate, folds.after, after);
  } catch (cause) {
    throw refusal(messageOf(cause));
  }
}

/** A stream may lack a type or an optional field. Only a name that no schema has either is taken for a slip. */
function checkNames(
  type: string,
  paths: readonly string[],
  found: ReadonlyMap<string, ReadonlySet<string>>,
  readers: readonly EventSchemas[],
): void {
  const declared = declarationsOf(readers, type);
  const present = found.get(declared[0]?.type ?? type);
  const known = [...found.keys(), ...readers.flatMap((events) => [...storedTypesOf(events).keys()])];
  if (!known.includes(type)) throw unknownName('redact', 'event type', type, new Set(known), 'invalid-input');
  const shapes = declared.flatMap(({ schema }) =>
    Array.from({ length: currentVersionOf(schema) }, (_, at) => jsonSchemaOf(schemaOfVersion(schema, at + 1), 'input')),
  );
  for (const path of paths.filter((each) => !present?.has(each))) {
    const steps = path.split('.').filter((step) => !/^\d+$/.test(step));
    const isDescribed = shapes.some((shape) => shape && new RowShape(shape).has(steps.join('.')));
    if (!isDescribed && (present || shapes.some(Boolean))) throw refusal(`no ${type} has the path "${path}"`);
  }
}

function refusal(problem: string): IndexTableError {
  return new IndexTableError('invalid-input', `redact: ${problem}`);
}
