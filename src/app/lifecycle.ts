import pTimeout from 'p-timeout';
import { allFinished } from '../async/all-finished.js';
import { Dispatcher } from '../commands/dispatcher.js';
import { SNAPSHOTS } from '../commands/snapshots.js';
import { UniqueRules } from '../commands/unique-rules.js';
import { IndexTableError, messageOf } from '../errors.js';
import { CONTROL, DISCARDS, SIGNALS } from '../generations/shared-tables.js';
import { BuiltInLog } from '../log/built-in/built-in-log.js';
import { START } from '../log/position.js';
import { Caretaker } from '../maintenance/caretaker.js';
import { clearFailures } from '../maintenance/controls.js';
import { checkDefinition } from '../workers/check-definition.js';
import { InlineProjections } from '../workers/inline-projections.js';
import { Supervisor } from '../workers/supervisor.js';
import { recheckAfterMsOf, type AppOptions } from './app-options.js';
import type { AppDefinition } from './define-app.js';
import type { Parts } from './wiring.js';

/** During an outage, closing waits no longer than this for each of its steps. */
const CLOSE_STEP_MS = 10_000;

export async function start(
  { runtime, get }: Parts,
  { aggregates, projections }: AppDefinition,
  options: AppOptions,
): Promise<void> {
  const { store, log, catalog, cluster } = runtime;
  const { workers = true } = options;
  const hasSnapshots = aggregates.some(({ snapshotVersion }) => snapshotVersion !== undefined);
  await store.createTables([CONTROL, SIGNALS, DISCARDS, ...(hasSnapshots ? [SNAPSHOTS] : [])]);
  await allFinished(projections.map((projection) => checkDefinition(catalog, projection)));

  const inline = projections.filter((projection) => projection.inline);
  if (inline.length > 0 && log instanceof BuiltInLog) log.carry(new InlineProjections(runtime, inline));
  const projects = workers !== false && projections.length > 0;
  if (projects || inline.length > 0) await cluster.join();
  if (workers === true) await get(UniqueRules).start(recheckAfterMsOf(options));
  if (!projects) return;

  await allFinished(projections.map((projection) => clearFailures(runtime, projection)));
  const isNew = await log.head().then(
    ({ position }) => position === START,
    () => false,
  );
  get(Supervisor).start();
  get(Caretaker).start();
  await cluster.refresh();
  // With nothing to replay that takes a moment, and then the very first command is projected like any other.
  if (isNew) await get(Caretaker).builtSoFar();
}

/** Lets what is under way finish, hands the leases over, and closes the adapters. Throws afterwards if a step failed. */
export async function stop(
  { runtime: { store, log, cluster }, get, closed }: Parts,
  work: Iterable<Promise<unknown>>,
  reason: IndexTableError,
): Promise<void> {
  closed.next();
  const failures: string[] = [];
  const step = (name: string, run: Promise<unknown>): Promise<unknown> =>
    pTimeout(run, { milliseconds: CLOSE_STEP_MS, message: `no end within ${CLOSE_STEP_MS} ms` }).catch((error) =>
      failures.push(`${name}: ${messageOf(error)}`),
    );

  const background = Promise.allSettled([get(Caretaker).stop(), ...work]);
  await Promise.all([get(Dispatcher).finish(CLOSE_STEP_MS, reason), step('ending background work', background)]);
  await step('stopping the workers', Promise.all([get(Supervisor).stop(), get(UniqueRules).stop()]));
  await step('handing the leases over', cluster.leave());
  await step('closing the log', log.close());
  await store.close();
  if (failures.length === 0) return;
  throw new IndexTableError('unavailable', `The app is closed, but not in good order. ${failures.join('. ')}`);
}
