import type { EventLog } from '../log/event-log.js';
import type { Ledger, Order } from './ledger.js';
import { LedgerStream } from './ledger-stream.js';
import { isAmong, type Subject } from './subjects.js';

/** The reactions' ledgers, for all but their workers. Each is kept, so that the next look reads only what is new. */
export class Ledgers {
  private readonly streams = new Map<string, LedgerStream>();

  constructor(private readonly log: EventLog) {}

  read(reaction: string): Promise<Ledger> {
    return this.streamOf(reaction).read();
  }

  /** Gives the ledger once the order has been carried out. */
  order(reaction: string, order: Order): Promise<Ledger> {
    return this.streamOf(reaction).order(order);
  }

  /** Starts the reaction on those of the subjects that are new to it. It writes nothing if none is. */
  async subscribe(reaction: string, subjects: readonly Subject[], start: 'end' | 'beginning'): Promise<Ledger> {
    const ledger = await this.read(reaction);
    const added = subjects.filter((subject) => !isAmong(ledger.header.subscriptions, subject));
    if (ledger.header.start && added.length === 0) return ledger;
    return this.order(reaction, { kind: 'subscribe', subjects: added, start });
  }

  private streamOf(reaction: string): LedgerStream {
    const stream = this.streams.get(reaction) ?? new LedgerStream(this.log, reaction);
    this.streams.set(reaction, stream);
    return stream;
  }
}
