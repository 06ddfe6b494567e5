import { setTimeout } from 'node:timers/promises';
import { allFinished } from '../async/all-finished.js';
import type { Membership } from '../cluster/membership.js';
import { checkpointIn } from '../consumers/checkpoints.js';
import type { Amendment } from '../log/amendments/amendment.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import { partitionOfReaction, reactionsIn } from '../reactions/control-items.js';
import { LedgerWriter } from '../reactions/ledger-writer.js';
import type { Ledgers } from '../reactions/ledgers.js';
import { timerIn } from '../reactions/timer.js';
import { timerKeyOf, timerTableOf } from '../reactions/timer-index.js';
import type { Store } from '../store/store.js';

const POLL_MS = { first: 2, longest: 250 };

/** Has reactions give up the work and the failure messages of amended streams. */
export class AmendedReactions {
  constructor(
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly ledgers: Ledgers,
  ) {}

  /** It waits for no handler that is under way, as a handler may well be what erases. */
  async amendAll(amendments: readonly Amendment[], signal: AbortSignal): Promise<void> {
    const amend = async (name: string): Promise<void> => {
      if (!(await this.ledgers.read(name)).header.start) return;
      for (const { kind, streams, revision } of amendments) {
        await this.ledgers.order(name, { kind, streams, amendment: revision });
      }
      await until(async () => !(await this.ledgers.read(name)).awaitsReport || !(await this.hasWorker(name)), signal);
    };
    await allFinished(reactionsIn(await this.membership.refresh()).map(amend));
  }

  /** Takes those of some events that are timers out of their indexes. */
  async unlistTimers(events: readonly LogEvent[]): Promise<void> {
    const keys = new Map<string, string[]>();
    for (const event of events) {
      const { reaction, at } = timerIn(event) ?? {};
      if (reaction === undefined || at === undefined) continue;
      const key = timerKeyOf(at, event.stream);
      if (!keys.get(reaction)?.push(key)) keys.set(reaction, [key]);
    }
    await this.store.commit({ writes: [...keys].map(([name, deletes]) => ({ table: timerTableOf(name), deletes })) });
  }

  /** Resolves once a ledger needs no record up to a revision, and gives the first that it does need. */
  async shortenLedger(name: string, through: number, signal: AbortSignal): Promise<number> {
    const isShort = async (): Promise<boolean> => {
      if (!(await this.hasWorker(name))) {
        const writer = new LedgerWriter(this.log, name);
        for (await writer.read(); writer.hasNews; signal.throwIfAborted()) await writer.report();
      }
      return (await this.ledgers.read(name)).base > through;
    };
    await this.ledgers.order(name, { kind: 'repeat' });
    await until(isShort, signal);
    return (await this.ledgers.read(name)).base;
  }

  private async hasWorker(name: string): Promise<boolean> {
    const view = await this.membership.refresh();
    const owner = checkpointIn(view, partitionOfReaction({ name }))?.owner;
    return view.alive.some(({ id }) => id === owner);
  }
}

async function until(isDone: () => Promise<boolean>, signal: AbortSignal): Promise<void> {
  for (let ms = POLL_MS.first; !(await isDone()); ms = Math.min(2 * ms, POLL_MS.longest)) {
    await setTimeout(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
  }
}
