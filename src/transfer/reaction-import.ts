import pMap from 'p-map';
import type { EventLog } from '../log/event-log.js';
import type { Reaction } from '../reactions/define-reaction.js';
import type { Ledger } from '../reactions/ledger.js';
import type { Ledgers } from '../reactions/ledgers.js';
import type { ReactionControls } from '../reactions/reaction-controls.js';
import { ANY_CATEGORY } from '../reactions/subjects.js';
import { setTimer } from '../reactions/timer.js';
import type { CheckedEvent } from './event-checker.js';

const TIMERS_AT_ONCE = 512;

/** Gives reactions the unfinished work that one import brings. They wait until it has ended, as the work may need all of it. */
export class ReactionImport {
  private readonly waiting = new Map<string, Ledger>();

  constructor(
    private readonly reactions: readonly Reaction[],
    private readonly log: EventLog,
    private readonly ledgers: Ledgers,
    private readonly controls: ReactionControls,
  ) {}

  /** Before a batch is written. */
  async prepare(batch: readonly CheckedEvent[]): Promise<void> {
    for (const { stream, event, timers = [] } of batch) {
      for (const { reaction } of timers) if (!this.waiting.has(reaction)) await this.hold(reaction);
      for (const [name, handled] of typeof event.imported === 'object' ? Object.entries(event.imported) : []) {
        if (handled === 'done' && !this.reactions.some((reaction) => reaction.name === name)) continue;
        const ledger = this.waiting.get(name) ?? (await this.hold(name));
        if (handled === 'done' || ledger.subscriptionOf({ stream, type: event.type })) continue;
        // The config lacks this handler, so the event is kept for one that has it.
        const category = stream.includes('-') ? stream.slice(0, stream.indexOf('-')) : ANY_CATEGORY;
        this.waiting.set(name, await this.ledgers.subscribe(name, [{ category, type: event.type }], 'end'));
      }
    }
    await pMap(
      batch.flatMap(({ timers }) => timers ?? []),
      ({ parked, ...timer }) =>
        setTimer(this.log, timer, parked === undefined ? {} : { imported: { [timer.reaction]: { parked } } }),
      { concurrency: TIMERS_AT_ONCE },
    );
  }

  /** Only once every batch is written. */
  async finish(): Promise<void> {
    for (const name of this.waiting.keys()) await this.ledgers.order(name, { kind: 'import', isUnderWay: false });
  }

  private async hold(name: string): Promise<Ledger> {
    const own = this.reactions.find((reaction) => reaction.name === name);
    await this.ledgers.order(name, { kind: 'import', isUnderWay: true });
    await this.controls.start(own ?? { name, subjects: [], start: 'end' });
    const ledger = await this.ledgers.read(name);
    this.waiting.set(name, ledger);
    return ledger;
  }
}
