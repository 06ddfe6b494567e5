import { setTimeout } from 'node:timers/promises';
import pRetry from 'p-retry';
import type { ReplicaSet } from '../support/mongodb-servers.js';
import type { Dice } from './dice.js';
import type { Player } from './player.js';

export interface Fault {
  readonly kind: string;
  /** Faults with one victim take turns. The others overlap. */
  readonly victim: string;
  /** Resolves once the fault is over. */
  strike(): Promise<void>;
}

export interface Stage {
  readonly players: readonly Player[];
  readonly replicaSet?: ReplicaSet;
  readonly projections: readonly string[];
  readonly rebuildable: readonly string[];
}

const FAULTS_PER_FAILOVER = 20;
/** Long enough to lose a lease, and at times to outlast a command's deadline. */
const LONG_MS = [6_500, 7_500, 11_000];

/** The seed decides the faults, their order, victims and lengths. The rest is up to the machine's timing. */
export function planFaults(count: number, stage: Stage, dice: Dice): Fault[] {
  const { replicaSet } = stage;
  return Array.from({ length: count }, (_, at) =>
    replicaSet && replicaSet.members.length > 1 && at % FAULTS_PER_FAILOVER === FAULTS_PER_FAILOVER / 2
      ? failover(replicaSet, dice)
      : playerFault(stage, at, dice),
  );
}

function playerFault({ players, projections, rebuildable }: Stage, at: number, dice: Dice): Fault {
  const player = dice.pick(players);
  const ms = dice.oneIn(4) ? dice.pick(LONG_MS) : 100 + dice.below(1_500);
  const lasting = (begin: () => void, end: () => void) => async () => {
    begin();
    await setTimeout(ms);
    end();
  };
  const [projection, audited] = [dice.pick(rebuildable), dice.pick(projections)];
  const strikes: Record<string, Fault['strike']> = {
    'kill -9': () => player.kill().then(() => player.start()),
    SIGSTOP: lasting(
      () => player.signal('SIGSTOP'),
      () => player.signal('SIGCONT'),
    ),
    rebuild: async () => {
      player.tell({ job: 'verify', projection: audited });
      player.tell({ job: 'rebuild', projection });
      // Its process's next fault may still cut it short.
      await setTimeout(ms);
    },
  };
  if (dice.oneIn(3)) strikes['clean restart'] = () => player.stop().then(() => player.start());
  if (player.route.proxies.length > 0) {
    const { cut, stall, dropReplies, heal } = dice.pick(player.route.proxies);
    strikes['cut connection'] = lasting(cut, heal);
    strikes['stalled connection'] = lasting(stall, heal);
    strikes['lost replies'] = lasting(dropReplies, heal);
  }
  // Even the shortest run has each kind.
  const kinds = Object.keys(strikes).filter((kind) => kind !== 'clean restart');
  const kind = kinds[at] ?? dice.pick(Object.keys(strikes));
  return { kind, victim: player.part.name, strike: strikes[kind]! };
}

function failover(replicaSet: ReplicaSet, dice: Dice): Fault {
  const victim = 'the primary';
  if (dice.oneIn(3)) return { kind: 'failover by step-down', victim, strike: () => replicaSet.stepDown() };
  const strike = async () => {
    const primary = await replicaSet.primary();
    await primary.kill();
    await replicaSet.primary();
    await pRetry(() => primary.restart(), { retries: 2, onFailedAttempt: ({ error }) => console.warn(error.message) });
  };
  return { kind: 'failover by kill -9', victim, strike };
}
