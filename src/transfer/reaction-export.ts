import type { Membership } from '../cluster/membership.js';
import { isInternal } from '../events/names.js';
import type { EventLog, Handled, LogEvent } from '../log/event-log.js';
import { START, type Position } from '../log/position.js';
import { replay } from '../log/replay.js';
import { reactionsIn } from '../reactions/control-items.js';
import type { Reaction } from '../reactions/define-reaction.js';
import type { Ledger } from '../reactions/ledger.js';
import { LedgerStream } from '../reactions/ledger-stream.js';
import type { ReactionWorkers } from '../reactions/reaction-workers.js';
import { timerIn, timerOfStream } from '../reactions/timer.js';
import { namesOf } from '../schemas/check-options.js';
import { thaw } from '../values/freeze.js';
import { isRecord } from '../values/plain-data.js';
import { digestOf, IdSet } from './id-set.js';
import type { PortableEvent, PortableTimer } from './portable-event.js';
import { KeyFinder, type PortableKey } from './portable-keys.js';

/** Keeps a line well within what `import` reads. */
const SHARE = { items: 1_000, characters: 1024 * 1024 };

/** Takes what an export must carry of the reactions. */
export class ReactionExport {
  constructor(
    private readonly reactions: readonly Reaction[],
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly workers: ReactionWorkers,
  ) {}

  /** Read the log's head afterwards, so that it has the commands of every event that counts as done. */
  async begin(): Promise<UnfinishedWork> {
    const [view] = await Promise.all([this.membership.refresh(), this.workers.report()]);
    const names = new Set([...namesOf(this.reactions), ...reactionsIn(view)]);
    // Copies of its own, which stand still while the export runs.
    const ledgers = await Promise.all([...names].map((name) => new LedgerStream(this.log, name).read()));
    return new UnfinishedWork(
      this.log,
      ledgers.filter(({ header }) => header.start),
    );
  }
}

/** What the reactions had yet to do at one moment. */
export class UnfinishedWork {
  private timers: PortableTimer[] = [];
  /** Of the commands that unfinished events have sent without an event coming of it. */
  private readonly keys: PortableKey[] = [];

  constructor(
    private readonly log: EventLog,
    private readonly ledgers: readonly Ledger[],
  ) {}

  /** Whether some timers or keys have not found an event to move with yet. */
  get hasMore(): boolean {
    return this.timers.length + this.keys.length > 0;
  }

  /** Reads the log once, as only its end shows which timers are pending. */
  async findTimers(head: Position): Promise<void> {
    const [pending, unfinished, finder] = [new Map<string, PortableTimer>(), new IdSet(), new KeyFinder()];
    for await (const events of this.ledgers.length > 0 ? replay(this.log, START, head) : []) {
      for (const event of events) {
        const [key, timer] = [finder.take(event), this.timerOf(event)];
        pending.delete(key?.hash ?? timerOfStream(event.stream) ?? '');
        if (timer) pending.set(timer.hash, timer);
        if (!isInternal(event.type)) {
          if (this.ledgers.some((each) => (each.handledOf(event) ?? 'done') !== 'done'))
            unfinished.add(digestOf(event.id));
        } else if (key?.cause && unfinished.has(digestOf(key.cause))) this.keys.push(key);
      }
    }
    this.timers = [...pending.values()].reverse();
  }

  /** What each reaction has made of an event, if any reaction is about it. */
  handledOf(event: LogEvent): PortableEvent['reactions'] {
    if (this.ledgers.length === 0 && !isRecord(event.imported)) return undefined;
    const all = new Map<string, Handled>(Object.entries(isRecord(event.imported) ? event.imported : {}));
    for (const [name, handled] of all) if (handled !== 'done') all.delete(name);
    for (const ledger of this.ledgers) {
      const handled = ledger.handledOf(event);
      if (handled) all.set(ledger.reaction, handled);
    }
    return all.size > 0 ? Object.fromEntries(all) : undefined;
  }

  /** Timers and keys have no line of their own, so each event takes some along. */
  withShare(event: PortableEvent): PortableEvent {
    if (!this.hasMore) return event;
    const keys = [...(event.keys ?? []), ...this.keys.splice(-SHARE.items)];
    const timers: PortableTimer[] = [];
    for (let characters = 0; timers.length < SHARE.items && characters < SHARE.characters;) {
      const timer = this.timers.pop();
      if (!timer) break;
      timers.push(timer);
      characters += JSON.stringify(timer).length;
    }
    return { ...event, ...(keys.length > 0 && { keys }), ...(timers.length > 0 && { timers }) };
  }

  private timerOf(event: LogEvent): PortableTimer | undefined {
    const timer = timerIn(event);
    const ledger = timer && this.ledgers.find(({ reaction }) => reaction === timer.reaction);
    if (!ledger?.header.start || event.position <= ledger.header.start.position) return undefined;
    const handled = ledger.handledOf(event);
    return timer && { ...thaw(timer), ...(typeof handled === 'object' && handled) };
  }
}
