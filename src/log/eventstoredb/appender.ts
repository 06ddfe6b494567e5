import { LRUCache } from 'lru-cache';
import { IndexTableError } from '../../errors.js';
import { NO_STREAM, type Appended, type StreamAppend } from '../event-log.js';
import { appendOnce } from './append-once.js';
import type { ProposedEvent } from './client.js';
import type { Connection } from './connection.js';
import { isSystemName, toProposedEvent } from './event-format.js';

const REMEMBERED_STREAMS = 100_000;

export class Appender {
  readonly #connection: Connection;
  /** Each stream's last known revision. A stale one costs a conflict; a right one spares an import a round trip. */
  readonly #revisions = new LRUCache<string, number>({ maxSize: REMEMBERED_STREAMS, sizeCalculation: () => 1 });

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** One part at a time: calls in flight together could land in `$all` in any order. */
  async append(appends: readonly StreamAppend[]): Promise<Appended | 'conflict'> {
    appends.forEach(checkNames);
    let last: Appended | undefined;
    for (const { stream, expected, events } of appends) {
      const proposed = events.map(toProposedEvent);
      const result = await this.#connection.lanes.appends.send(() =>
        expected === 'any'
          ? this.#appendAtEnd(stream, proposed)
          : appendOnce(this.#connection, stream, expected, proposed),
      );
      if ('actual' in result) return 'conflict';
      last = result;
    }
    if (!last) throw new IndexTableError('invalid-input', 'An append needs at least one event.');
    return last;
  }

  /** The server's own `any` may write a retry twice. So guess the revision, and let a conflict correct the guess. */
  async #appendAtEnd(stream: string, events: ProposedEvent[]): Promise<Appended> {
    let expected = this.#revisions.get(stream) ?? NO_STREAM;
    let giveUpAt: number | undefined;
    do {
      const result = await appendOnce(this.#connection, stream, expected, events);
      if (!('actual' in result)) {
        this.#revisions.set(stream, result.revision);
        return result;
      }
      expected = result.actual;
      giveUpAt ??= Date.now() + this.#connection.deadline;
    } while (Date.now() < giveUpAt);
    throw this.#connection.unavailable(`other writers keep getting to "${stream}" first.`);
  }
}

/** Such events would be written, and then never be projected, or come back under another name. */
function checkNames({ stream, events }: StreamAppend): void {
  const name = [stream, ...events.map(({ type }) => type)].find((name) => isSystemName(name) || !name.isWellFormed());
  if (name === undefined) return;
  const rule = 'On EventStoreDB a stream or event type must be well-formed Unicode, and not start with "$"';
  throw new IndexTableError('invalid-input', `${rule}: ${JSON.stringify(name)}.`, { details: { stream } });
}
