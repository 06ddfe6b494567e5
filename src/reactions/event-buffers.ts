import type { EventLog, LogEvent } from '../log/event-log.js';
import type { Ledger } from './ledger.js';
import { lengthOf } from './queue.js';

const MOST = { bytesInAll: 32 * 1024 * 1024, eventsPerStream: 500 };

/** The first events of the queues that are at work, in bounded memory. The others are read from the log in their turn. */
export class EventBuffers {
  private readonly buffers = new Map<string, LogEvent[]>();
  private bytes = 0;

  constructor(
    private readonly log: EventLog,
    private readonly ledger: Ledger,
  ) {}

  /** Call it before the event is added to its queue. It is kept only if that leaves no gap. */
  offer(event: LogEvent): void {
    const buffer = this.buffers.get(event.stream) ?? [];
    if (buffer.length === lengthOf(this.ledger.queues.get(event.stream)) && this.hasRoom(buffer))
      this.keep(buffer, event);
  }

  first(stream: string): LogEvent | undefined {
    return this.buffers.get(stream)?.[0];
  }

  /** Fills an empty buffer, and gives its first event. Nothing, if the log no longer has any of the queue. */
  async fill(stream: string): Promise<LogEvent | undefined> {
    const [events, room] = [[] as LogEvent[], (MOST.bytesInAll - this.bytes) / 64];
    let bytes = 0;
    for await (const event of this.ledger.eventsOf(this.log, stream)) {
      if (events.push(event) >= MOST.eventsPerStream || (bytes += event.bytes) > room) break;
    }
    this.forget(stream);
    const buffer: LogEvent[] = [];
    for (const event of events) this.keep(buffer, event);
    return buffer[0];
  }

  /** Once an event is handled. */
  remove(event: LogEvent): void {
    const buffer = this.buffers.get(event.stream);
    if (buffer?.[0] !== event || buffer.length === 1) return this.forget(event.stream);
    buffer.shift();
    this.bytes -= event.bytes;
  }

  forget(stream: string): void {
    for (const { bytes } of this.buffers.get(stream) ?? []) this.bytes -= bytes;
    this.buffers.delete(stream);
  }

  private hasRoom(buffer: readonly LogEvent[]): boolean {
    return buffer.length < MOST.eventsPerStream && this.bytes < MOST.bytesInAll;
  }

  private keep(buffer: LogEvent[], event: LogEvent): void {
    if (buffer.push(event) === 1) this.buffers.set(event.stream, buffer);
    this.bytes += event.bytes;
  }
}
