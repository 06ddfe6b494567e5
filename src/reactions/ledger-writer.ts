import { randomUUID } from 'node:crypto';
import { sharedCall } from '../async/shared-call.js';
import { internalAppend } from '../commands/internal-event.js';
import { Overtaken } from '../consumers/failure.js';
import type { LogEvent } from '../log/event-log.js';
import type { Order } from './ledger.js';
import { LedgerStream, type LedgerRecord, type Report } from './ledger-stream.js';
import type { Queue } from './queue.js';

const REPORT_BYTES = 200_000;
/** A queue that stands still is repeated now and then, so that no reader has to go far back for it. */
const REPEAT = { afterReports: 100, perReport: 20, perOrderedReport: 200 };

/** The worker's copy of a ledger. It runs ahead of the stream, which each report brings up to date. */
export class LedgerWriter extends LedgerStream {
  /** Set once another worker has reported. This copy is of no use then. */
  isOvertaken = false;
  /** Hears of the streams whose queues an order has changed. Until it is set, this copy only reads, as any other does. */
  onOrder: ((streams: readonly string[]) => void) | undefined;
  private readonly writer = randomUUID();
  /** The streams that the next report must have, each with roughly its bytes there. */
  private readonly changed = new Map<string, number>();
  private bytes = 0;
  /** When the oldest change was made that the next report, or the one on its way, is the first to have. */
  private changedAt = { next: Infinity, sent: Infinity };

  get hasNews(): boolean {
    return this.changedAt.next !== Infinity || this.ledger.awaitsReport || this.isRepeating;
  }

  /** For how long a change has gone unreported. */
  get unreportedMs(): number {
    return performance.now() - Math.min(this.changedAt.next, this.changedAt.sent);
  }

  /** 1 when the next report has all that one should. */
  get fullness(): number {
    return this.bytes / REPORT_BYTES;
  }

  set(stream: string, queue: Queue | undefined): void {
    this.ledger.set(stream, queue);
    if (this.changedAt.next === Infinity) this.changedAt.next = performance.now();
    this.bytes -= this.changed.get(stream) ?? 0;
    if (!queue && !this.reportedAt.has(stream)) return void this.changed.delete(stream);
    const bytes = stream.length + 100 * (queue?.cursors.length ?? 0) + (queue?.failure?.message.length ?? 0);
    this.changed.set(stream, bytes);
    this.bytes += bytes;
  }

  /** Resolves once every change so far is in the log. */
  readonly report = sharedCall(async (): Promise<void> => {
    while (this.hasNews && !(await this.tryToReport())) await this.readOn();
  });

  private get isRepeating(): boolean {
    return this.repeatsThrough >= 0 && (this.oldestNeeded() ?? Infinity) < this.repeatsThrough;
  }

  /** The revision of the first report that has a queue which is still there. */
  private oldestNeeded(): number | undefined {
    for (const [stream, revision] of this.reportedAt) if (this.ledger.queues.has(stream)) return revision;
    return undefined;
  }

  private async tryToReport(): Promise<boolean> {
    if (this.isOvertaken) throw new Overtaken();
    const { ledger, reportedAt, writer, revision } = this;
    const streams = [...new Set([...this.changed.keys(), ...this.dueForRepeating()])];
    const queues = streams.map((stream) => [stream, ledger.queues.get(stream) ?? null] as const);
    for (const [stream, queue] of queues) if (queue) reportedAt.delete(stream);
    for (const [stream, queue] of queues) if (queue) reportedAt.set(stream, revision + 1);
    const base = this.oldestNeeded() ?? revision + 1;
    const record: LedgerRecord = { kind: 'report', writer, header: ledger.header, queues, base };
    [this.bytes, this.changedAt] = [0, { next: Infinity, sent: this.changedAt.next }];
    this.changed.clear();
    let isStored = false;
    try {
      isStored = (await this.log.append([internalAppend(this.name, { revision }, 'Ledger', record)])) !== 'conflict';
    } finally {
      // The report may land yet. Even so, its queues count as changed until one is known to have.
      if (!isStored) for (const stream of streams) this.setAgain(stream, revision + 1);
      this.changedAt = {
        next: Math.min(this.changedAt.next, isStored ? Infinity : this.changedAt.sent),
        sent: Infinity,
      };
    }
    if (!isStored) return false;
    // An order that was read meanwhile comes after this report.
    if (this.revision <= revision + 1) ledger.awaitsReport = false;
    for (const [stream, queue] of queues) if (!queue) reportedAt.delete(stream);
    this.revision = Math.max(this.revision, revision + 1);
    return true;
  }

  private setAgain(stream: string, revision: number): void {
    if (!this.reportedAt.has(stream)) this.reportedAt.set(stream, revision);
    this.set(stream, this.ledger.queues.get(stream));
  }

  private *dueForRepeating(): Generator<string> {
    const before = this.revision - REPEAT.afterReports - (2 * this.reportedAt.size) / REPEAT.perReport;
    const most = this.isRepeating ? REPEAT.perOrderedReport : REPEAT.perReport;
    let count = 0;
    for (const [stream, revision] of this.reportedAt) {
      if (revision > Math.max(before, this.repeatsThrough) || count++ === most) return;
      yield stream;
    }
  }

  protected override takeReport(report: Report, event: LogEvent): void {
    if (!this.onOrder) return super.takeReport(report, event);
    if (report.writer === this.writer) return;
    this.isOvertaken = true;
    throw new Overtaken();
  }

  protected override takeOrder(order: Order, event: LogEvent): void {
    if (!this.onOrder) return super.takeOrder(order, event);
    this.onOrder(this.ledger.obey(order, event));
  }
}
