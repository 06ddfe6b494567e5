import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { createApp, type App } from 'indextable';
import pMap from 'p-map';
import { Turns } from '../../src/async/turns.js';
import { chaosApp, COUNTERS } from './app.js';
import { checkJournals } from './check-journals.js';
import { PeopleChecker, type ErasureWork } from './check-people.js';
import { checkTables } from './check-tables.js';
import { checkTraces, untilAmended } from './check-traces.js';
import { checkEnoughWork, checkTransfers, workIn, type ReactionWork } from './check-transfers.js';
import { withDeploys } from './deploys.js';
import { Dice } from './dice.js';
import { planFaults, type Fault } from './faults.js';
import { replay } from './history.js';
import { Journal, type Note } from './journal.js';
import { Player } from './player.js';
import { untilDrained, untilWorkIsLeft } from './reaction-waits.js';
import { HAVING, LAST_RELEASE, STEADY_RELEASE } from './releases.js';
import { startServers, type Defer, type Setting } from './servers.js';

export interface ChaosOptions extends Setting {
  readonly seed: number;
  readonly faults: number;
  /** Rolls five releases out meanwhile, and processes back. */
  readonly deploys?: boolean;
  /** Each one holds an inline projection still, so a run with them gets far fewer commands done. */
  readonly erasures?: boolean;
  readonly onFault?: (fault: Fault, number: number) => void;
}

export interface ChaosReport {
  readonly violations: readonly string[];
  readonly faults: Readonly<Record<string, number>>;
  readonly notes: Readonly<Partial<Record<Note['kind'], number>>>;
  /** The codes that commands failed with. */
  readonly failures: Readonly<Record<string, number>>;
  readonly events: number;
  readonly reaction: ReactionWork;
  readonly erasure: ErasureWork;
  /** Where the journals are. They are kept only after a violation. */
  readonly folder: string;
}

const ROLES = ['worker', 'worker', 'worker', 'writer', 'writer', 'writer', 'writer', 'reader'] as const;
const FAULTS_AT_ONCE = 4;
const CALM_MS = 500;
const BUILD_MS = 90_000;

export async function runChaos(options: ChaosOptions): Promise<ChaosReport> {
  const folder = mkdtempSync(join(tmpdir(), 'indextable-chaos-'));
  const cleanUps: (() => unknown)[] = [];
  let report: ChaosReport | undefined;
  try {
    return (report = await run(options, folder, (cleanUp) => cleanUps.unshift(cleanUp)));
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
    if (!report?.violations.length) rmSync(folder, { recursive: true, force: true });
  }
}

async function run(options: ChaosOptions, folder: string, defer: Defer): Promise<ChaosReport> {
  const { replicaSet, direct, route } = await startServers(options, folder, defer);
  const { deploys: hasDeploys = false, erasures: hasErasures = false } = options;
  const takesInline = options.log === 'built-in' && options.store !== 'azure';
  const [first, last] = hasDeploys ? [0, LAST_RELEASE] : [STEADY_RELEASE, STEADY_RELEASE];
  const appIn = (release: number) => chaosApp(takesInline, release, hasErasures);
  const { config, rebuildable } = appIn(first);
  const open = async (release: number) => {
    const app = await createApp(appIn(release).config, { ...direct, workers: false });
    defer(() => app.close());
    return app as App;
  };
  const projections = config.projections.map(({ name }) => name);
  const own = new Journal(join(folder, 'own.jsonl'));
  await createCounters(await open(first), projections, own);

  const players = await pMap(ROLES, async (role, at) => {
    const name = `${role}${at}`;
    const part = {
      name,
      role,
      seed: `${options.seed}/${name}`,
      journal: join(folder, `${name}.jsonl`),
      release: first,
      hasDeploys,
      hasErasures,
      takesInline,
    };
    const player = new Player(part, await route());
    defer(() => player.kill());
    await player.start();
    return player;
  });

  const stage = { players, replicaSet, projections, rebuildable };
  const untilBuilt = async (release: number) => {
    const app = await open(release);
    const built = { waitFor: 'latest', timeout: BUILD_MS } as const;
    for (const { index, totals } of projections.map((name) => app.query(name))) {
      for (const table of [...Object.values(index), ...Object.values(totals)]) await table.list([], built);
    }
    if (!HAVING.expressTransfers.includes(release)) await untilWorkIsLeft(app);
    await app.close();
  };
  const dice = new Dice(String(options.seed));
  const planned = planFaults(options.faults, stage, dice);
  const stages = hasDeploys ? withDeploys(planned, { players, untilBuilt }, dice) : [planned];
  const faults = stages.flat();
  const turns = new Turns();
  const inflict = (fault: Fault) =>
    turns.take([fault.victim], async () => {
      await setTimeout(CALM_MS);
      options.onFault?.(fault, faults.indexOf(fault) + 1);
      // The run is still worth checking.
      await fault
        .strike()
        .catch((error) => own.write({ kind: 'violation', message: `${fault.kind} failed: ${error}` }));
    });
  for (const each of stages) await pMap(each, inflict, { concurrency: FAULTS_AT_ONCE });
  await Promise.all(players.filter(({ part }) => part.role !== 'worker').map((player) => player.stop()));

  const app = await open(last);
  for (const until of [untilDrained, untilAmended]) {
    await until(app).catch(({ message }) => own.write({ kind: 'violation', message }));
  }
  const events = [];
  for await (const event of app.export()) events.push(event);
  const history = replay(events);
  const unlike = await checkTables(app, appIn(last), last, history);
  await Promise.all(players.filter(({ part }) => part.role === 'worker').map((player) => player.stop()));
  const notes = [own, ...players.map(({ journal }) => journal)].flatMap((journal) => journal.read());
  const reaction = workIn(events, notes);
  const people = new PeopleChecker(notes, history.people);
  const traces = hasErasures ? await checkTraces(direct, people, history.people) : [];
  return {
    violations: [
      ...unlike,
      ...checkJournals(notes, history),
      ...checkTransfers(events, notes),
      ...people.check(),
      ...traces,
      ...(hasErasures ? [] : checkEnoughWork(reaction, options.faults)),
    ],
    faults: countEach(faults.map(({ kind }) => kind)),
    notes: countEach(notes.map(({ kind }) => kind)),
    failures: countEach(notes.flatMap((note) => (note.kind === 'failed' ? note.code : []))),
    events: events.length,
    reaction,
    erasure: people.work,
    folder,
  };
}

async function createCounters(app: App, projections: string[], journal: Journal): Promise<void> {
  await pMap(COUNTERS, async (id) => {
    const input = { id, token: `create/${id}`, amounts: [1] };
    journal.write({ kind: 'sent', lane: 'create', command: 'Add', input, isKeyed: false });
    journal.write({ kind: 'acknowledged', token: input.token, result: await app.dispatch('Add', input) });
  });
  await app.rebuild(projections);
  await app.close();
}

function countEach(names: readonly string[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const name of names.toSorted()) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}
