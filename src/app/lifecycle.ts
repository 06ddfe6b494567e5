import pTimeout from 'p-timeout';
import { allFinished } from '../async/all-finished.js';
import { Dispatcher } from '../commands/dispatcher.js';
import { SNAPSHOTS } from '../commands/snapshots.js';
import { CONTROL, DISCARDS, SIGNALS } from '../generations/shared-tables.js';
import { BuiltInLog } from '../log/built-in/built-in-log.js';
import { START } from '../log/position.js';
import { Caretaker } from '../maintenance/caretaker.js';
import { clearFailures } from '../maintenance/controls.js';
import { checkWitnesses } from '../workers/check-witnesses.js';
import { InlineProjections } from '../workers/inline-projections.js';
import { Supervisor } from '../workers/supervisor.js';
import type { AppOptions } from './app-options.js';
import type { AppDefinition } from './define-app.js';
import type { Parts } from './wiring.js';

/** During an outage, closing waits no longer than this for each of its steps. */
const CLOSE_STEP_MS = 10_000;

export async function start(
  { runtime, get }: Parts,
  { aggregates, projections }: AppDefinition,
  options: AppOptions,
): Promise<void> {
  const { store, log, cluster } = runtime;
  const hasSnapshots = aggregates.some(({ snapshotVersion }) => snapshotVersion !== undefined);
  await store.createTables([CONTROL, SIGNALS, DISCARDS, ...(hasSnapshots ? [SNAPSHOTS] : [])]);
  await allFinished(projections.map((projection) => checkWitnesses(runtime, projection)));

  const inline = projections.filter((projection) => projection.inline);
  if (inline.length > 0 && log instanceof BuiltInLog) log.carry(new InlineProjections(runtime, inline));
  if (options.workers === false || projections.length === 0) {
    if (inline.length > 0) await cluster.join();
    return;
  }

  await allFinished(projections.map((projection) => clearFailures(runtime, projection)));
  const isNew = await log.head().then(
    ({ position }) => position === START,
    () => false,
  );
  get(Supervisor).start();
  get(Caretaker).start();
  await cluster.join();
  // With nothing to replay that takes a moment, and then the very first command is projected like any other.
  if (isNew) await get(Caretaker).builtSoFar();
}

/** Lets what is under way finish, hands the leases over, and closes the adapters. */
export async function stop(
  { runtime: { store, log, cluster }, get, closed }: Parts,
  work: Iterable<Promise<unknown>>,
): Promise<void> {
  closed.next();
  const steps = [
    () => Promise.allSettled([get(Dispatcher).idle(), get(Caretaker).stop(), ...work]),
    () => get(Supervisor).stop(),
    () => cluster.leave(),
    () => log.close(),
  ];
  // Leases run out by themselves, so a step that fails costs other processes only a few seconds.
  for (const step of steps) await pTimeout<unknown>(step(), { milliseconds: CLOSE_STEP_MS }).catch(() => undefined);
  await store.close();
}
