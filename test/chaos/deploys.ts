import type { Dice } from './dice.js';
import type { Fault } from './faults.js';
import type { Player } from './player.js';
import { LAST_RELEASE } from './releases.js';

const FAULTS_PER_DEPLOY = 3;

export interface Rollout {
  readonly players: readonly Player[];
  /** Resolves once the release's tables are built, as a team would check before it goes on. */
  readonly untilBuilt: (release: number) => Promise<void>;
}

/**
 * Turns every third fault into a deploy or a rollback of one process, and gives the faults in stages. In each, two
 * releases overlap while processes move between them; it ends with all on the newer one.
 */
export function withDeploys(faults: readonly Fault[], { players, untilBuilt }: Rollout, dice: Dice): Fault[][] {
  const size = Math.ceil(faults.length / LAST_RELEASE);
  return Array.from({ length: LAST_RELEASE }, (_, older) => {
    const upgraded = new Set<Player>();
    const move = (player: Player): Fault => {
      const isRollback = upgraded.delete(player);
      if (!isRollback) upgraded.add(player);
      const how = dice.oneIn(3) ? 'kill' : 'stop';
      const strike = () => player.deploy(isRollback ? older : older + 1, how);
      return { kind: isRollback ? 'rollback' : 'deploy', victim: player.part.name, strike };
    };
    const own = faults.slice(older * size, (older + 1) * size);
    const overlap = own.map((fault, at) => (at % FAULTS_PER_DEPLOY === 0 ? move(dice.pick(players)) : fault));
    const rest = players.filter((player) => !upgraded.has(player)).map(move);
    return [[...overlap, ...rest], [{ kind: 'release done', victim: 'nobody', strike: () => untilBuilt(older + 1) }]];
  }).flat();
}
