import { sharedCall } from '../async/shared-call.js';
import { internalAppend } from '../commands/internal-event.js';
import { INTERNAL, NO_STREAM, type EventLog, type LogEvent } from '../log/event-log.js';
import { Ledger, type Header, type Order } from './ledger.js';
import type { Queue } from './queue.js';

// A reaction's ledger is a stream in the log, so whatever holds the log also holds what is left to do.

/** A worker's account of its work. It is appended at an expected revision, so its writer knew all that came before. */
export type Report = {
  readonly kind: 'report';
  /** Random, so that a worker whose reply was lost can tell whether the report is its own. */
  readonly writer: string;
  readonly header: Header;
  /** Those that have changed. Null for one that is empty now. */
  readonly queues: readonly (readonly [stream: string, queue: Queue | null])[];
};

/** Reading from the revision `base` on gives the whole ledger. */
export type LedgerRecord = (Order | Report) & { readonly base: number };

const LEDGERS = `${INTERNAL}reaction-`;

export function ledgerStreamOf(reaction: string): string {
  return LEDGERS + reaction;
}

export function reactionOfLedger(stream: string): string | undefined {
  return stream.startsWith(LEDGERS) ? stream.slice(LEDGERS.length) : undefined;
}

/** One process's copy of a ledger, as far as it has read the stream. */
export class LedgerStream {
  readonly name: string;
  ledger: Ledger;
  revision = NO_STREAM;
  /** By stream, the revision of the last report that has its queue. Oldest first. */
  protected readonly reportedAt = new Map<string, number>();
  /** The revision of the last order to repeat the queues. */
  protected repeatsThrough = NO_STREAM;

  constructor(
    protected readonly log: EventLog,
    reaction: string,
  ) {
    this.name = ledgerStreamOf(reaction);
    this.ledger = new Ledger(reaction);
  }

  /** The ledger as it is now. */
  readonly read = sharedCall(async (): Promise<Ledger> => {
    const last = await this.log.lastEvent(this.name);
    const [revision, base] = last ? [last.revision, (last.data as LedgerRecord).base] : [NO_STREAM, 0];
    if (base > this.revision + 1 || revision < this.revision) this.startOver(base);
    if (revision > this.revision) await this.readOn();
    return this.ledger;
  });

  /** Gives the ledger once the order has been carried out. */
  async order(order: Order): Promise<Ledger> {
    const record: LedgerRecord = { ...order, base: this.ledger.base };
    await this.log.append([internalAppend(this.name, 'any', 'Ledger', record)]);
    return this.read();
  }

  /** Takes in the records that are new. */
  async readOn(): Promise<void> {
    for await (const events of this.log.readStream(this.name, { from: this.revision + 1 })) {
      for (const event of events) {
        const record = event.data as LedgerRecord;
        if ('amendment' in record) await this.log.amendments.reach(record.amendment);
        if (event.revision <= this.revision) continue;
        // An erasure has cut the stream short.
        if (event.revision > this.revision + 1) this.startOver(event.revision);
        if (record.kind === 'repeat') this.repeatsThrough = event.revision;
        if (record.kind === 'report') this.takeReport(record, event);
        else this.takeOrder(record, event);
        [this.revision, this.ledger.recordedAt] = [event.revision, event.recordedAt];
        this.ledger.base = Math.max(this.ledger.base, record.base);
      }
    }
  }

  private startOver(base: number): void {
    [this.ledger, this.revision, this.repeatsThrough] = [new Ledger(this.ledger.reaction), base - 1, NO_STREAM];
    this.reportedAt.clear();
  }

  protected takeReport({ header, queues }: Report, { revision }: LogEvent): void {
    [this.ledger.header, this.ledger.awaitsReport] = [header, false];
    for (const [stream, queue] of queues) {
      this.ledger.set(stream, queue ?? undefined);
      this.reportedAt.delete(stream);
      if (queue) this.reportedAt.set(stream, revision);
    }
  }

  protected takeOrder(order: Order, event: LogEvent): void {
    for (const stream of this.ledger.obey(order, event)) {
      if (!this.ledger.queues.has(stream)) this.reportedAt.delete(stream);
    }
  }
}
