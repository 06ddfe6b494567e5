import type { Observable } from 'rxjs';
import type { Activities, Activity } from '../activity.js';
import type { Advice, AdviseOptions } from '../advise/advice.js';
import type { Advisor } from '../advise/advisor.js';
import type { Aggregate } from '../commands/define-aggregate.js';
import type { Dispatched, DispatchOptions } from '../commands/dispatch-options.js';
import type { Dispatcher } from '../commands/dispatcher.js';
import type { Loaded, Loader, LoadOptions } from '../commands/loader.js';
import type { ParkedEvents } from '../consumers/parking.js';
import type { Amended, EraseOptions, Eraser } from '../erasure/eraser.js';
import type { OrAnyEvent, RecordedEvent } from '../events/define-events.js';
import { toId } from '../events/names.js';
import type { EventReader, ReadAllOptions, ReadByNameOptions, ReadOptions } from '../history/event-reader.js';
import type { Changes } from '../log/amendments/amendment.js';
import type { Projection } from '../projections/define-projection.js';
import type { Queries } from '../queries/queries.js';
import type { TableQueries } from '../queries/table-types.js';
import type { Page } from '../queries/query-types.js';
import type { Reaction } from '../reactions/define-reaction.js';
import type { PendingTimer, TimerPaging } from '../reactions/pending-timers.js';
import type { BuildOptions, Builds } from '../rebuild/builds.js';
import type { Rebuilder } from '../rebuild/rebuilder.js';
import {
  aBoolean,
  aFunction,
  aSignal,
  aText,
  checkOptions,
  findNamed,
  oneOf,
  optionsOf,
  someNames,
} from '../schemas/check-options.js';
import type { Status } from '../status/status.js';
import type { StatusReader } from '../status/status-reader.js';
import type { Export, Exporter } from '../transfer/exporter.js';
import type { Imported, Importer, ImportOptions } from '../transfer/importer.js';
import type { PortableEvent } from '../transfer/portable-event.js';
import { listOf } from '../values/plain-data.js';
import type { VerifyReport } from '../verify/findings.js';
import type { LogReport } from '../verify/log-report.js';
import type { Verifier, VerifyOptions } from '../verify/verifier.js';
import type { Closer } from './closer.js';
import type { AppDefinition } from './define-app.js';
import type { DropOptions, Dropped, Operator, ProjectionOrReaction } from './operator.js';

const expected = {
  import: optionsOf({ unchecked: aBoolean.optional(), signal: aSignal }),
  rebuild: optionsOf({ onProgress: aFunction.optional(), signal: aSignal }),
  verify: optionsOf({
    repair: aBoolean.optional(),
    replay: aBoolean.optional(),
    log: aBoolean.optional(),
    signal: aSignal,
  }),
  verifyLog: optionsOf({ repair: aBoolean.optional(), signal: aSignal }),
  advise: optionsOf({ index: aText.optional(), field: someNames.optional(), signal: aSignal }),
  erase: optionsOf({ dryRun: aBoolean.optional(), signal: aSignal }),
  redact: optionsOf({ dryRun: aBoolean.optional(), signal: aSignal }),
  drop: optionsOf({ kind: oneOf('projection', 'reaction').optional(), signal: aSignal }),
};

/** A running app. `createApp` makes one. */
export class App<Commands = Record<string, unknown>> {
  readonly definition: AppDefinition;
  /** What the app does, as it happens. */
  readonly activity: Observable<Activity>;

  /** @internal */
  constructor(
    definition: AppDefinition,
    activities: Activities,
    private readonly closer: Closer,
    private readonly dispatcher: Dispatcher,
    private readonly loader: Loader,
    private readonly queries: Queries,
    private readonly reader: EventReader,
    private readonly importer: Importer,
    private readonly exporter: Exporter,
    private readonly rebuilder: Rebuilder,
    private readonly builds: Builds,
    private readonly verifier: Verifier,
    private readonly advisor: Advisor,
    private readonly operator: Operator,
    private readonly eraser: Eraser,
    private readonly statusReader: StatusReader,
  ) {
    // So that logging the app shows no part, and with it no password.
    for (const part of Object.keys(this)) Object.defineProperty(this, part, { enumerable: false });
    this.definition = definition;
    this.activity = activities.all;
  }

  /** Resolves once the command's events are durable. */
  dispatch<Name extends keyof Commands & string>(
    name: Name,
    input: Commands[Name],
    options?: DispatchOptions,
  ): Promise<Dispatched> {
    const { signal } = this.closer;
    return signal.aborted ? Promise.reject(signal.reason as Error) : this.dispatcher.dispatch(name, input, options);
  }

  query<Row, Indexes, Totals, Computed, Own = unknown, Event = unknown>(
    projection: Projection<Row, Indexes, Totals, Computed, Own, Event> | string,
  ): TableQueries<Row, Indexes, Totals, Computed, Own, Event> {
    return this.queries.of(projection);
  }

  /** An aggregate's state now, or `asOf` a time or a position. Without events, that is `null` at revision -1. */
  load<State>(aggregate: Aggregate<State>, id: string | number, options?: LoadOptions): Promise<Loaded<State>> {
    return this.loader.load(aggregate, id, options);
  }

  /** An aggregate's events, as its handlers see them. */
  read<Event>(
    aggregate: Aggregate<unknown, unknown, unknown, Event>,
    id: string | number,
    options?: ReadOptions,
  ): AsyncIterable<OrAnyEvent<Event>>;
  /** A stream's events, as handlers see them. Those of a type that the app does not know are as stored. */
  read(stream: string, options?: ReadByNameOptions): AsyncIterable<RecordedEvent>;
  read(source: Aggregate | string, idOrOptions?: unknown, options?: ReadOptions): AsyncIterable<RecordedEvent> {
    if (typeof source === 'object' && source) return this.loader.read(source, idOrOptions, options);
    return this.reader.read(toId(source), idOrOptions as ReadByNameOptions | undefined);
  }

  /** The log's events in order, up to the last one at the time of the call. */
  readAll(options?: ReadAllOptions): AsyncIterable<RecordedEvent> {
    return this.reader.readAll(options);
  }

  /** Appends events that already exist. If one is refused, those of earlier batches stay: give ids, and run it again. */
  import(
    events: Iterable<PortableEvent> | AsyncIterable<PortableEvent>,
    options: ImportOptions = {},
  ): Promise<Imported> {
    return this.#run('import', options, (signal) => this.importer.import(events, { ...options, signal }));
  }

  /** Every event so far, in a form that `import` takes. */
  export(): Export {
    return this.exporter.export();
  }

  /** Replays the log into new tables, and resolves once they serve. Several projections share one reading of it. */
  rebuild(
    projections: Projection | string | readonly (Projection | string)[],
    options: BuildOptions = {},
  ): Promise<void> {
    return this.#run('rebuild', options, (signal) => {
      const own = new Set(listOf<Projection | string>(projections).map((projection) => this.#own(projection)));
      return this.rebuilder.rebuild([...own], { ...options, signal });
    });
  }

  /** Stops a rebuild in any process, and says whether there was one. */
  async cancelRebuild(projection: Projection | string): Promise<boolean> {
    return this.builds.cancel(this.#own(projection));
  }

  /** Checks the log, then compares indexes with rows, and rows with a replay of the log, while writes go on. */
  verify(projection: Projection | string, options: VerifyOptions = {}): Promise<VerifyReport> {
    return this.#run('verify', options, (signal) =>
      this.verifier.verify(this.#own(projection), { ...options, signal }),
    );
  }

  /** Checks the built-in log alone: its order, each stream's revisions, and the stream table. Null on EventStoreDB. */
  verifyLog(options: Pick<VerifyOptions, 'repair' | 'signal'> = {}): Promise<LogReport | null> {
    return this.#run('verifyLog', options, (signal) => this.verifier.verifyLog({ ...options, signal }));
  }

  /** Measures indexes, or a candidate `field`, on your data, and flags those that an index table serves badly. */
  advise(projection: Projection | string, options: AdviseOptions = {}): Promise<Advice> {
    return this.#run('advise', options, (signal) => this.advisor.advise(this.#own(projection), options, signal));
  }

  /** Stops a projection's or a reaction's workers in every process, until `resume`. Inline writes go on. */
  async pause(name: ProjectionOrReaction): Promise<void> {
    await this.operator.pause(name);
  }

  /** Ends a pause, and has a halted projection try again. */
  async resume(name: ProjectionOrReaction): Promise<void> {
    await this.operator.resume(name);
  }

  parked(name: ProjectionOrReaction): ParkedEvents {
    return this.operator.parked(name);
  }

  /** A page of a reaction's pending timers, the next first. */
  async timers(reaction: Reaction | string, options: TimerPaging = {}): Promise<Page<PendingTimer>> {
    return this.operator.timers(reaction, options);
  }

  /** Removes a projection or reaction that the config no longer has or, of one that it has, the parts that nothing uses. */
  drop(name: string, options: DropOptions = {}): Promise<Dropped> {
    return this.#run('drop', options, (signal) => this.operator.drop(name, options.kind, signal));
  }

  /** Removes streams for good, from the log and from all that derives from it. They take no more events. */
  erase(streams: string | readonly string[], options: EraseOptions = {}): Promise<Amended> {
    return this.#run('erase', options, (signal) => this.eraser.erase(streams, { ...options, signal }));
  }

  /** Puts plain values at paths in one stream's events, by their type, and removes the old ones as `erase` would. */
  redact(stream: string, changes: Changes, options: EraseOptions = {}): Promise<Amended> {
    return this.#run('redact', options, (signal) => this.eraser.redact(stream, changes, { ...options, signal }));
  }

  status(): Promise<Status> {
    return this.statusReader.read();
  }

  /** Finishes the commands under way, cancels long work, and leaves nothing that keeps the process alive. */
  close(): Promise<void> {
    return this.closer.close();
  }

  #own(projection: Projection | string): Projection {
    return findNamed('The app', 'projection', this.definition.projections, projection);
  }

  async #run<Result>(
    name: keyof typeof expected,
    options: { readonly signal?: AbortSignal },
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    checkOptions(name, options, expected[name], 'invalid-input');
    return this.closer.run(options.signal, work);
  }
}
