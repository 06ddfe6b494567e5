import 'reflect-metadata';
import { ReplaySubject } from 'rxjs';
import { container, instanceCachingFactory, type InjectionToken } from 'tsyringe';
import type { Report } from '../activity.js';
import { Turns } from '../async/turns.js';
import { Claims } from '../commands/claims.js';
import { Dispatcher } from '../commands/dispatcher.js';
import { Executor } from '../commands/executor.js';
import { Snapshots } from '../commands/snapshots.js';
import { StreamStates } from '../commands/stream-states.js';
import { UniqueRules } from '../commands/unique-rules.js';
import { Catalog } from '../generations/catalog.js';
import { Checkpoints } from '../generations/checkpoints.js';
import type { EventLog } from '../log/event-log.js';
import { Builder } from '../maintenance/builder.js';
import { Caretaker } from '../maintenance/caretaker.js';
import { HandlerChecks } from '../maintenance/handler-checks.js';
import { Importer } from '../maintenance/transfer/importer.js';
import { Verifier } from '../maintenance/verifier.js';
import { Watcher } from '../queries/watcher.js';
import type { Store } from '../store/store.js';
import { Cluster } from '../workers/cluster.js';
import { Leases } from '../workers/leases.js';
import type { Runtime } from '../workers/runtime.js';
import { Supervisor } from '../workers/supervisor.js';
import { DEFAULT_REPAIR, DEFAULT_TUNING, recheckAfterMsOf, withDefaults, type AppOptions } from './app-options.js';
import type { AppDefinition } from './define-app.js';

export interface Parts {
  readonly runtime: Runtime;
  /** Emits once, when the app starts to close. */
  readonly closed: ReplaySubject<void>;
  /** The app's one instance of a class, made when it is first asked for. */
  readonly get: <Part>(token: InjectionToken<Part>) => Part;
}

/** The composition root. Explicit factories need no decorators, here or in a user's project. */
export function wire(
  { aggregates, projections }: AppDefinition,
  options: AppOptions,
  adapters: { processId: string; store: Store; log: EventLog; report: Report },
): Parts {
  const { processId, store, log, report } = adapters;
  const scope = container.createChildContainer();
  const get = <Part>(token: InjectionToken<Part>): Part => scope.resolve(token);
  const provide = <Part>(token: InjectionToken<Part>, make: () => Part): void => {
    scope.register(token, { useFactory: instanceCachingFactory(make) });
  };

  const closed = new ReplaySubject<void>(1);
  const catalog = new Catalog(store);
  const role = options.workers === false ? 'none' : options.workers === 'standby' ? 'standby' : 'worker';
  const runs = projections.map(({ name, fingerprint, rowsFingerprint, digest }) => {
    return { name, fingerprint, rowsFingerprint, ...(role !== 'none' && { code: digest() }) };
  });
  const cluster = new Cluster({ id: processId, role, projections: runs }, store, catalog, report);
  const partitions = projections.reduce((sum, projection) => sum + projection.partitions, 0);
  const { cacheBytes, ...sizes } = withDefaults(DEFAULT_TUNING, options.tuning);
  const tuning = { ...sizes, cacheBytes: Math.ceil(cacheBytes / Math.max(partitions, 1)) };
  const runtime = {
    store,
    log,
    catalog,
    checkpoints: new Checkpoints(store, processId, closed),
    cluster,
    report,
    tuning,
  };
  const repair = options.repair !== false && role === 'worker' && withDefaults(DEFAULT_REPAIR, options.repair);

  provide(Turns, () => new Turns());
  provide(StreamStates, () => new StreamStates(log, new Snapshots(store)));
  provide(Claims, () => new Claims(log, get(StreamStates)));
  provide(UniqueRules, () => new UniqueRules(aggregates, log, get(StreamStates), get(Claims), report));
  provide(Executor, () => new Executor(log, get(StreamStates), get(Claims), get(UniqueRules)));
  provide(Dispatcher, () => new Dispatcher(aggregates, options.services, log, get(Turns), get(Executor), report));
  provide(Watcher, () => new Watcher(runtime, closed));
  provide(Leases, () => new Leases(runtime));
  provide(Supervisor, () => new Supervisor(runtime, get(Leases), projections));
  provide(Builder, () => new Builder(runtime, get(Leases)));
  provide(Verifier, () => new Verifier(runtime, get(Leases), get(Builder), get(UniqueRules), aggregates));
  provide(HandlerChecks, () => new HandlerChecks(runtime, get(Verifier), recheckAfterMsOf(options)));
  provide(
    Caretaker,
    () => new Caretaker(runtime, get(Builder), get(Verifier), get(HandlerChecks), projections, repair),
  );
  provide(
    Importer,
    () => new Importer(runtime, get(Leases), get(Turns), get(UniqueRules), { aggregates, projections }),
  );
  return { runtime, closed, get };
}
