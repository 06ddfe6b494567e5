import type { Observable } from 'rxjs';
import type { Activity } from '../activity.js';
import type { Aggregate } from '../commands/define-aggregate.js';
import type { Dispatched, DispatchOptions } from '../commands/dispatch-options.js';
import { Dispatcher } from '../commands/dispatcher.js';
import { streamOf } from '../commands/parse-input.js';
import { StreamStates } from '../commands/stream-states.js';
import { UniqueRules } from '../commands/unique-rules.js';
import {
  aBoolean,
  aFunction,
  aSignal,
  checkOptions,
  optional,
  unknownName,
  type Expectation,
} from '../data/check-options.js';
import { listOf, type Frozen } from '../data/plain-data.js';
import { aborted, IndexTableError } from '../errors.js';
import type { RecordedEvent } from '../events/define-events.js';
import { toId } from '../events/names.js';
import { readersOf } from '../events/readers-of.js';
import type { Advice, AdviseOptions } from '../maintenance/advise/advice.js';
import { advise, adviseOptions } from '../maintenance/advise/advise.js';
import type { BuildOptions } from '../maintenance/build.js';
import { Builder } from '../maintenance/builder.js';
import { pause, resume } from '../maintenance/controls.js';
import { drop } from '../maintenance/drop.js';
import type { VerifyReport } from '../maintenance/findings.js';
import { ParkedEvents } from '../maintenance/parked-events.js';
import { statusOf, type Status } from '../maintenance/status.js';
import { LogExport, type Export } from '../maintenance/transfer/export-events.js';
import { Importer, type Imported, type ImportOptions } from '../maintenance/transfer/importer.js';
import type { PortableEvent } from '../maintenance/transfer/portable-event.js';
import { Verifier, type VerifyOptions } from '../maintenance/verifier.js';
import type { Projection } from '../projections/define-projection.js';
import type { TableQueries } from '../queries/query-types.js';
import { readStream } from '../queries/read-stream.js';
import { TableLookups } from '../queries/table-lookups.js';
import { Watcher } from '../queries/watcher.js';
import { Leases } from '../workers/leases.js';
import type { AppDefinition } from './define-app.js';
import { stop } from './lifecycle.js';
import type { Listener } from './listener.js';
import type { Parts } from './wiring.js';

/** A running app. `createApp` makes one. */
export class App<Commands = Record<string, unknown>> {
  readonly definition: AppDefinition;
  /** What the app does, as it happens. */
  readonly activity: Observable<Activity>;

  readonly #parts: Parts;
  readonly #listener: Listener | undefined;
  readonly #dispatcher: Dispatcher;
  readonly #tables = new Map<string, TableLookups>();
  readonly #longWork = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();
  #closed: Promise<void> | undefined;

  /** @internal */
  constructor(definition: AppDefinition, parts: Parts, activity: Observable<Activity>, listener?: Listener) {
    this.definition = definition;
    this.activity = activity;
    this.#parts = parts;
    this.#listener = listener;
    this.#dispatcher = parts.get(Dispatcher);
    for (const projection of definition.projections) {
      this.#tables.set(projection.name, new TableLookups(projection, parts.runtime, parts.get(Watcher)));
    }
  }

  /** Resolves once the command's events are durable. */
  dispatch<Name extends keyof Commands & string>(
    name: Name,
    input: Commands[Name],
    options?: DispatchOptions,
  ): Promise<Dispatched> {
    return this.#closed ? Promise.reject(closed()) : this.#dispatcher.dispatch(name, input, options);
  }

  query<Row, Indexes>(projection: Projection<Row, Indexes> | string): TableQueries<Row, Indexes> {
    return this.#tables.get(this.#own(projection).name) as unknown as TableQueries<Row, Indexes>;
  }

  /** An aggregate's state now. Without events, that is `null` at revision -1. */
  async load<State>(
    aggregate: Aggregate<State>,
    id: string | number,
  ): Promise<{ state: Frozen<State> | null; revision: number }> {
    const own = find('aggregate', this.definition.aggregates, aggregate);
    const { state, userRevision } = await this.#parts.get(StreamStates).load(own, streamOf(own, id));
    return { state: state as Frozen<State> | null, revision: userRevision };
  }

  /** A stream's events, as handlers see them. */
  read(stream: string): AsyncIterable<RecordedEvent> {
    return readStream(this.#parts.runtime.log, readersOf(this.definition, toId(stream)), stream);
  }

  /** Appends events that already exist. If one is refused, those of earlier batches stay: give ids, and run it again. */
  import(
    events: Iterable<PortableEvent> | AsyncIterable<PortableEvent>,
    options: ImportOptions = {},
  ): Promise<Imported> {
    return this.#run('import', options, { unchecked: optional(aBoolean) }, (signal) =>
      this.#parts.get(Importer).import(events, { ...options, signal }),
    );
  }

  /** Every event so far, in a form that `import` takes. */
  export(): Export {
    return new LogExport(this.#parts.runtime.log, this.#parts.runtime.store, this.definition);
  }

  /** Replays the log into new tables, and resolves once they serve. Several projections share one reading of it. */
  rebuild(
    projections: Projection | string | readonly (Projection | string)[],
    options: BuildOptions = {},
  ): Promise<void> {
    return this.#run('rebuild', options, { onProgress: optional(aFunction) }, (signal) => {
      const own = new Set(listOf<Projection | string>(projections).map((projection) => this.#own(projection)));
      return this.#parts.get(Builder).rebuild([...own], { ...options, signal });
    });
  }

  /** Stops a rebuild in any process, and says whether there was one. */
  async cancelRebuild(projection: Projection | string): Promise<boolean> {
    return this.#parts.get(Builder).cancel(this.#own(projection));
  }

  /** Compares indexes with rows, and rows with a replay of the log, while writes go on. */
  verify(projection: Projection | string, options: VerifyOptions = {}): Promise<VerifyReport> {
    return this.#run('verify', options, { repair: optional(aBoolean), replay: optional(aBoolean) }, (signal) =>
      this.#parts.get(Verifier).verify(this.#own(projection), { ...options, signal }),
    );
  }

  /** Measures indexes, or a candidate `field`, on your data, and flags those that an index table serves badly. */
  advise(projection: Projection | string, options: AdviseOptions = {}): Promise<Advice> {
    return this.#run('advise', options, adviseOptions, (signal) =>
      advise(this.#parts.runtime, this.#own(projection), { ...options, signal }),
    );
  }

  /** Stops the projection's workers in every process, until `resume`. Inline writes go on. */
  async pause(projection: Projection | string): Promise<void> {
    await pause(this.#parts.runtime, this.#parts.get(Leases), this.#own(projection));
  }

  /** Ends a pause, and has a halted projection try again. */
  async resume(projection: Projection | string): Promise<void> {
    await resume(this.#parts.runtime, this.#own(projection));
  }

  parked(projection: Projection | string): Pick<ParkedEvents, 'list' | 'retry' | 'discard'> {
    return new ParkedEvents(this.#parts.runtime, this.#parts.get(Leases), this.#own(projection));
  }

  /** Removes the tables of a projection that the config no longer has, or those of its own that nothing uses. */
  drop(projection: string, options: { readonly signal?: AbortSignal } = {}): Promise<{ generations: number[] }> {
    return this.#run('drop', options, {}, (signal) =>
      drop(this.#parts.runtime, this.definition.projections, projection, signal),
    );
  }

  status(): Promise<Status> {
    const local = { unready: this.#parts.get(UniqueRules).problems.values(), others: listOf(this.#listener?.problem) };
    return statusOf(this.#parts.runtime, this.definition.projections, local);
  }

  /** Finishes the commands under way, cancels long work, and leaves nothing that keeps the process alive. */
  close(): Promise<void> {
    this.#closing.abort(closed());
    return (this.#closed ??= stop(this.#parts, this.#longWork, closed()));
  }

  #own(projection: Projection | string): Projection {
    return find('projection', this.definition.projections, projection);
  }

  /** Runs work that ends early when its own signal aborts or the app closes. */
  async #run<Result>(
    name: string,
    options: { readonly signal?: AbortSignal },
    expected: Record<string, Expectation>,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    checkOptions(name, options, { ...expected, signal: aSignal }, 'invalid-input');
    this.#closing.signal.throwIfAborted();
    const running = work(AbortSignal.any([this.#closing.signal, ...listOf(options.signal)]));
    this.#longWork.add(running);
    try {
      return await running;
    } catch (error) {
      throw options.signal?.aborted ? aborted(options.signal) : error;
    } finally {
      this.#longWork.delete(running);
    }
  }
}

function find<Named extends { readonly name: string }>(
  kind: string,
  known: readonly Named[],
  wanted: Named | string,
): Named {
  const name = typeof wanted === 'string' ? wanted : wanted?.name;
  const found = known.find((each) => each.name === name);
  if (found) return found;
  throw unknownName(
    'The app',
    kind,
    name,
    known.map((each) => each.name),
  );
}

function closed(): IndexTableError {
  return new IndexTableError('closed', 'The app is closed');
}
