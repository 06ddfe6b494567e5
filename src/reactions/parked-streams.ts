import pMap, { pMapIterable } from 'p-map';
import {
  checkDiscardPosition,
  checkParkedListOptions,
  type ParkedEvent,
  type ParkedEvents,
  type ParkedListOptions,
} from '../consumers/parking.js';
import { IndexTableError } from '../errors.js';
import { toId } from '../events/names.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Reaction } from './define-reaction.js';
import type { Ledger } from './ledger.js';
import type { Ledgers } from './ledgers.js';
import { isParked, lengthOf } from './queue.js';
import { discardTimer, timerIn } from './timer.js';

/** Short queues are read ahead of the caller, so that they share round trips. A long one is read as it is listed. */
const SHORT_QUEUE = 100;
const STREAMS_AT_ONCE = 128;

export function parkedIn({ queues }: Ledger): number {
  let parked = 0;
  for (const queue of queues.values()) if (isParked(queue)) parked += lengthOf(queue);
  return parked;
}

/** Lists, retries and discards what a reaction has parked. It runs no handler: that is left to the worker. */
export class ParkedStreams {
  constructor(
    private readonly log: EventLog,
    private readonly ledgers: Ledgers,
  ) {}

  of(reaction: Reaction): ParkedEvents {
    return {
      list: (options = {}) => this.list(reaction, options),
      retry: async (id) => this.retry(reaction, id === undefined ? id : toId(id)),
      discard: async (id, position) => this.discard(reaction, toId(id), position),
    };
  }

  private async *list(reaction: Reaction, options: ParkedListOptions): AsyncGenerator<ParkedEvent> {
    checkParkedListOptions(options);
    const [{ id, stuck, after }, ledger] = [options, await this.ledgers.read(reaction.name)];
    const isPassed = (stream: string): boolean => !!after && (stuck ? stream <= after.id : stream < after.id);
    const streams = (id === undefined ? [...ledger.queues.keys()] : streamsMeantBy(id, reaction))
      .filter((stream) => !isPassed(stream) && isParked(ledger.queues.get(stream)))
      .sort();
    const readAhead = async (stream: string): Promise<AsyncIterable<ParkedEvent> | ParkedEvent[]> => {
      const events = this.eventsIn(ledger, stream, options);
      return stuck || lengthOf(ledger.queues.get(stream)) <= SHORT_QUEUE ? pMap(events, (event) => event) : events;
    };
    for await (const events of pMapIterable(streams, readAhead, { concurrency: STREAMS_AT_ONCE })) yield* events;
  }

  private async *eventsIn(
    ledger: Ledger,
    stream: string,
    { stuck, after }: ParkedListOptions,
  ): AsyncGenerator<ParkedEvent> {
    for await (const event of ledger.eventsOf(this.log, stream)) {
      if (stream === after?.id && event.position <= after.position) continue;
      const [{ revision, position }, handled] = [event, ledger.handledOf(event)];
      const type = timerIn(event)?.command ?? event.type;
      yield {
        id: stream,
        type,
        stream,
        revision,
        position,
        error: typeof handled === 'object' ? handled.parked : null,
      };
      if (stuck) return;
    }
  }

  private async retry(reaction: Reaction, id: string | undefined): Promise<{ parked: number }> {
    const before = await this.ledgers.read(reaction.name);
    const stream = id === undefined ? id : (streamsMeantBy(id, reaction).find((each) => before.queues.has(each)) ?? id);
    if (before.queues.size === 0) return { parked: 0 };
    return { parked: parkedIn(await this.ledgers.order(reaction.name, { kind: 'retry', stream })) };
  }

  private async discard(reaction: Reaction, id: string, position: Position): ReturnType<ParkedEvents['discard']> {
    checkDiscardPosition(position);
    const ledger = await this.ledgers.read(reaction.name);
    const event = await this.find(streamsMeantBy(id, reaction), position);
    const handled = event && ledger.handledOf(event);
    if (handled === 'done') return { parked: parkedIn(ledger), discarded: false };
    if (!event || !handled || !ledger.queues.get(event.stream)?.failure) {
      throw new IndexTableError(
        'not-found',
        `Stream ${JSON.stringify(id)} has no parked event at position ${position}`,
      );
    }
    const { stream, type, revision } = event;
    if (timerIn(event)) await discardTimer(this.log, stream);
    const after = await this.ledgers.order(reaction.name, { kind: 'discard', stream, type, revision });
    return { parked: parkedIn(after), discarded: true };
  }

  private async find(streams: readonly string[], position: Position): Promise<LogEvent | undefined> {
    for (const stream of streams) {
      for await (const events of this.log.readStream(stream)) {
        const found = events.find((event) => event.position === position);
        if (found) return found;
      }
    }
    return undefined;
  }
}

/** A stream may be named without its category, as a projection's row is. */
function streamsMeantBy(id: string, { categories }: Reaction): string[] {
  return [id, ...categories.map((category) => `${category}-${id}`)];
}
