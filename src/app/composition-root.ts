import 'reflect-metadata';
import { container, inject, injectable, Lifecycle, type DependencyContainer, type InjectionToken } from 'tsyringe';
import type { Activities } from '../activity.js';
import { Advisor } from '../advise/advisor.js';
import type { Rechecks } from '../async/recheck.js';
import type { TestClock } from '../async/test-clock.js';
import { Turns } from '../async/turns.js';
import { Clock } from '../cluster/clock.js';
import type { Identity } from '../cluster/member.js';
import { Membership } from '../cluster/membership.js';
import { Supervisor, type Duty } from '../cluster/supervisor.js';
import { Troubles } from '../cluster/troubles.js';
import { Claims } from '../commands/claims.js';
import type { Aggregate } from '../commands/define-aggregate.js';
import { Dispatcher } from '../commands/dispatcher.js';
import { Executor } from '../commands/executor.js';
import { Loader } from '../commands/loader.js';
import { Snapshots } from '../commands/snapshots.js';
import { StreamStates } from '../commands/stream-states.js';
import { UniqueRules } from '../commands/unique-rules.js';
import { Checkpoints } from '../consumers/checkpoints.js';
import { Leases } from '../consumers/leases.js';
import { Workers } from '../consumers/workers.js';
import { AmendedLog } from '../erasure/amended-log.js';
import { AmendedReactions } from '../erasure/amended-reactions.js';
import { AmendedTables } from '../erasure/amended-tables.js';
import { Eraser } from '../erasure/eraser.js';
import { Finisher } from '../erasure/finisher.js';
import { Refolder } from '../erasure/refolder.js';
import { Sweeper } from '../erasure/sweeper.js';
import { UnneededClaims } from '../erasure/unneeded-claims.js';
import { EventReader } from '../history/event-reader.js';
import { RowHistory } from '../history/row-history.js';
import type { EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { Queries } from '../queries/queries.js';
import { Watcher } from '../queries/watcher.js';
import type { Reaction } from '../reactions/define-reaction.js';
import { Ledgers } from '../reactions/ledgers.js';
import { ParkedStreams } from '../reactions/parked-streams.js';
import { PendingTimers } from '../reactions/pending-timers.js';
import { ReactionControls } from '../reactions/reaction-controls.js';
import { ReactionWorkers } from '../reactions/reaction-workers.js';
import { Sender } from '../reactions/sender.js';
import { Annexes } from '../rebuild/annexes.js';
import { Builds } from '../rebuild/builds.js';
import { BulkLoader } from '../rebuild/bulk-loader.js';
import { OnDemand } from '../rebuild/on-demand.js';
import { Rebuilder } from '../rebuild/rebuilder.js';
import { SwitchOver } from '../rebuild/switch-over.js';
import { ReactionStatuses } from '../status/reaction-statuses.js';
import { StatusReader } from '../status/status-reader.js';
import type { Store } from '../store/store.js';
import { Catalog } from '../tables/catalog.js';
import { Controls } from '../tables/controls.js';
import { Dropper } from '../tables/drop.js';
import { InlineProjections } from '../tables/inline-projections.js';
import { ParkedRows } from '../tables/parked-rows.js';
import { ProjectionWorkers } from '../tables/projection-workers.js';
import { Projectors, type Tuning } from '../tables/projectors.js';
import { Refits } from '../tables/refits.js';
import { Retention } from '../tables/retention.js';
import { Exporter } from '../transfer/exporter.js';
import { Importer } from '../transfer/importer.js';
import { ReactionExport } from '../transfer/reaction-export.js';
import { DerivedCheck } from '../verify/derived-check.js';
import { HandlerChecks } from '../verify/handler-checks.js';
import { PeriodicRepair, type RepairOptions } from '../verify/periodic-repair.js';
import { RowCheck } from '../verify/row-check.js';
import { TotalsCheck } from '../verify/totals-check.js';
import { Verifier } from '../verify/verifier.js';
import { App } from './app.js';
import { Closer } from './closer.js';
import type { AppDefinition } from './define-app.js';
import { Operator } from './operator.js';
import { Starter } from './starter.js';

/** What differs from one app to the next. All else is made from these. */
export interface Inputs {
  readonly definition: AppDefinition;
  readonly aggregates: readonly Aggregate[];
  readonly projections: readonly Projection[];
  readonly reactions: readonly Reaction[];
  readonly services: unknown;
  readonly testClock: TestClock | undefined;
  readonly identity: Identity;
  readonly repair: RepairOptions;
  readonly rechecks: Rechecks;
  readonly tuning: Tuning;
  readonly store: Store;
  readonly log: EventLog;
  readonly activities: Activities;
  readonly closer: AbortController;
  readonly closing: AbortSignal;
}

type Constructor<Instance = unknown> = new (...parts: never[]) => Instance;
/** A class whose one instance is wanted, or the name of an input. */
type Source<Part> =
  Constructor<Part> | { [Name in keyof Inputs]: Inputs[Name] extends Part ? Name : never }[keyof Inputs];

const blueprint = container.createChildContainer();

/** Does what tsyringe's decorators would, so that no other file knows of it. The compiler checks each list. */
function wire<Parts extends unknown[]>(
  part: new (...parts: Parts) => unknown,
  ...sources: NoInfer<{ [At in keyof Parts]: Source<Parts[At]> }>
): void {
  sources.forEach((source, at) => void inject(source as string)(part, undefined, at));
  injectable()(part);
  blueprint.register(part, { useClass: part }, { lifecycle: Lifecycle.ContainerScoped });
}

wire(Clock, 'store');
wire(Troubles, 'activities');
wire(Membership, 'identity', 'store', Clock, Troubles);
wire(Supervisor, Membership, Troubles);

wire(Checkpoints, 'store', 'identity', 'closing');
wire(Leases, 'store', Membership, Checkpoints);
wire(Workers, 'log', Membership, Checkpoints, Leases, Troubles, 'activities');

wire(Catalog, 'projections', 'store', Membership);
wire(Projectors, 'store', 'log', Catalog, 'projections', 'tuning');
wire(ParkedRows, 'store', Catalog, Checkpoints, Leases, Projectors);
wire(ProjectionWorkers, 'projections', Workers, Projectors, ParkedRows);
wire(InlineProjections, 'projections', 'log', Membership, Catalog, Checkpoints, Projectors);
wire(Controls, 'log', Membership, Catalog, Checkpoints, Leases);
wire(Retention, 'projections', 'store', Clock, Catalog, 'closing');
wire(Refits, 'projections', 'identity', Clock, Catalog, Leases);
wire(Dropper, 'projections', 'store', Clock, Membership, Catalog, Retention, Refits);

wire(Turns);
wire(Snapshots, 'store');
wire(StreamStates, 'log', Snapshots);
wire(Claims, 'log', StreamStates);
wire(UniqueRules, 'aggregates', 'log', StreamStates, Claims, 'rechecks', 'activities');
wire(Executor, 'log', StreamStates, Claims, UniqueRules);
wire(Dispatcher, 'aggregates', 'services', 'log', Turns, Executor, 'activities', 'testClock');
wire(Loader, 'aggregates', StreamStates, 'log');

wire(EventReader, 'definition', 'log', 'closing');
wire(RowHistory, 'store', 'log', 'closing');

wire(Watcher, Catalog, Checkpoints, 'closing', OnDemand);
wire(Queries, 'definition', 'log', Catalog, Checkpoints, Watcher, RowHistory, OnDemand);

wire(Builds, Clock, Membership, Troubles, 'activities', Catalog, Retention);
wire(BulkLoader, 'store', 'log', Catalog, Checkpoints, Projectors, 'tuning');
wire(SwitchOver, 'log', Clock, Catalog, Leases, ProjectionWorkers);
wire(Annexes, 'store', Clock, Catalog, Checkpoints, Leases, Refits);
wire(Rebuilder, 'projections', 'log', Membership, Catalog, Builds, BulkLoader, SwitchOver, Annexes);
// prettier-ignore
wire(OnDemand, 'identity', 'log', 'closing', Clock, Membership, Catalog, Checkpoints, Workers, ProjectionWorkers,
  Retention, Builds, Rebuilder);

wire(RowCheck, 'log', Catalog, Checkpoints, Leases, ProjectionWorkers, Builds, BulkLoader);
wire(TotalsCheck, Catalog, Checkpoints, Leases, Builds, Annexes);
wire(DerivedCheck, Catalog, Checkpoints, Leases, TotalsCheck);
wire(Verifier, 'log', Membership, 'activities', Catalog, RowCheck, DerivedCheck, UniqueRules);
wire(PeriodicRepair, 'repair', Clock, 'activities', Catalog, ProjectionWorkers, Verifier);
wire(HandlerChecks, 'rechecks', 'log', Catalog, ProjectionWorkers, RowCheck, DerivedCheck);

wire(Ledgers, 'log');
wire(Sender, 'log', Dispatcher);
// prettier-ignore
wire(ReactionWorkers, 'reactions', 'services', 'store', 'log', Clock, 'testClock', 'closing', 'activities', Troubles,
  Checkpoints, Membership, Workers, Sender, Loader, Queries);
wire(ReactionControls, 'aggregates', 'store', 'log', Membership, Checkpoints, Leases, Ledgers);
wire(ParkedStreams, 'log', Ledgers);
wire(PendingTimers, 'store', 'log');

wire(Refolder, 'store', 'log', Membership, Catalog, Checkpoints, Leases, Projectors, Retention);
wire(AmendedTables, 'projections', Membership, Catalog, Builds, Dropper, Retention, Refolder);
wire(AmendedReactions, 'store', 'log', Membership, Ledgers);
wire(UnneededClaims, 'aggregates', 'log', StreamStates);
wire(AmendedLog, 'log', Membership, Checkpoints, UnneededClaims, AmendedReactions);
wire(Sweeper, 'repair', 'store', 'log', Clock, Membership, Snapshots);
wire(Finisher, 'store', 'log', Clock, Membership, AmendedTables, AmendedReactions, AmendedLog, Sweeper);
wire(Eraser, 'definition', 'log', Turns, Membership, AmendedTables, Finisher);

wire(Advisor, 'log', Catalog);
wire(Importer, 'definition', 'log', Turns, UniqueRules, ParkedRows, Ledgers, ReactionControls, Eraser);
wire(ReactionExport, 'reactions', 'log', Membership, ReactionWorkers);
wire(Exporter, 'definition', 'store', 'log', ReactionExport);
wire(ReactionStatuses, 'reactions', 'store', 'log', Ledgers, ReactionWorkers);
// prettier-ignore
wire(StatusReader, 'projections', 'store', 'log', Membership, Catalog, Troubles, 'activities', UniqueRules,
  ReactionStatuses, OnDemand);

// prettier-ignore
wire(Starter, 'definition', 'store', 'log', Membership, Supervisor, Catalog, Controls, InlineProjections, UniqueRules,
  ReactionControls);
wire(Operator, 'definition', Controls, ParkedRows, Dropper, ReactionControls, ParkedStreams, PendingTimers);
wire(Closer, 'closer', 'store', 'log', Membership, Supervisor, Dispatcher, UniqueRules, ReactionWorkers);
// prettier-ignore
wire(App, 'definition', 'activities', Closer, Dispatcher, Loader, Queries, EventReader, Importer, Exporter, Rebuilder,
  Builds, Verifier, Advisor, Operator, Eraser, StatusReader);

/** The background work of each role. A standby may be a script, which would be gone before a long check ends. */
const DUTIES: Record<Identity['role'], Constructor<Duty>[]> = {
  none: [Builds, Refits],
  standby: [Builds, ProjectionWorkers, Rebuilder, Retention, Refits],
  worker: [Builds, ProjectionWorkers, Rebuilder, Retention, Refits, HandlerChecks, PeriodicRepair],
};

/** Makes one app's parts, and starts them. */
export async function compose(inputs: Inputs): Promise<App> {
  const scope: DependencyContainer = blueprint.createChildContainer();
  for (const [name, input] of Object.entries(inputs)) scope.register(name, { useFactory: () => input as unknown });
  const app = scope.resolve<App>(App);
  const { role, isOnDemand } = inputs.identity;
  const duties = [
    ...DUTIES[inputs.projections.length > 0 ? role : 'none'],
    ...(role === 'worker' ? [ReactionWorkers, Sweeper] : []),
    ...(isOnDemand ? [Retention] : []),
    Finisher,
  ].map((duty) => scope.resolve(duty as InjectionToken<Duty>));
  await scope
    .resolve(Starter)
    .start(inputs.identity, duties)
    .catch(async (error: unknown) => {
      await app.close().catch(() => undefined);
      throw error;
    });
  return app;
}
