import { setImmediate } from 'node:timers';
import { Amendments } from '../../src/log/amendments/amendments.js';
import { NO_STREAM, type EventLog, type LogEvent, type StreamAppend } from '../../src/log/event-log.js';
import { toPosition } from '../../src/log/position.js';

export interface Mishap {
  /** Counts the steps of all processes. It befalls the one that would take this step. */
  step: number;
  /** A paused process goes on only once the others have finished. */
  kind: 'crash' | 'pause';
}

/**
 * A log in which, as in EventStoreDB, only an append to one stream is atomic.
 * Every read and append of a process is a step, and `run` decides who takes the next.
 */
export class InterleavedLog {
  readonly streams = new Map<string, LogEvent[]>();
  steps = 0;
  private length = 0;
  private readonly waiting: (() => void)[] = [];

  constructor(
    private readonly random: () => number,
    private readonly afterAppend: () => void,
    private readonly isDropped: (append: StreamAppend) => boolean,
  ) {}

  /** Resolves once no process can take a step. */
  async run(mishap?: Mishap): Promise<void> {
    let paused: (() => void) | undefined;
    for (;;) {
      await new Promise((resolve) => setImmediate(resolve));
      const [next = paused] = this.waiting.splice(Math.floor(this.random() * this.waiting.length), 1);
      if (!next) return;
      if (next === paused) paused = undefined;
      if (this.steps++ !== mishap?.step) next();
      else if (mishap.kind === 'pause') paused = next;
    }
  }

  connect(): EventLog {
    const step = () => new Promise<void>((resolve) => this.waiting.push(resolve));
    const eventsOf = (stream: string) => this.streams.get(stream) ?? [];
    const log: Pick<EventLog, 'amendments' | 'append' | 'lastEvent' | 'readStream'> = {
      amendments: new Amendments(() => Promise.resolve()),
      lastEvent: (stream) => step().then(() => eventsOf(stream).at(-1)),
      async *readStream(stream, { from = 0 } = {}) {
        await step();
        if (eventsOf(stream).length > from) yield eventsOf(stream).slice(from);
      },
      append: async (appends) => {
        let revision = NO_STREAM;
        for (const append of appends) {
          await step();
          if (append.expected !== 'any' && append.expected !== eventsOf(append.stream).length - 1) return 'conflict';
          if (!this.isDropped(append)) revision = this.write(append);
        }
        return { position: toPosition(this.length), revision };
      },
    };
    return log as EventLog;
  }

  private write({ stream, events }: StreamAppend): number {
    const stored = this.streams.get(stream) ?? [];
    for (const { data, ...event } of events) {
      const place = { stream, revision: stored.length, position: toPosition(++this.length) };
      stored.push({ ...event, ...place, data: JSON.parse(data), metadata: {}, recordedAt: 0, bytes: data.length });
    }
    this.streams.set(stream, stored);
    this.afterAppend();
    return stored.length - 1;
  }
}
