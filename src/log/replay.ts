import { setTimeout } from 'node:timers/promises';
import { hasCode, IndexTableError } from '../errors.js';
import type { EventLog, LogEvent } from './event-log.js';
import type { Position } from './position.js';

const PATIENCE_MS = 60_000;
const PAUSE_MS = 500;

/** `log.read` for long work: after a lost connection it goes on from where it was. */
export async function* replay(
  log: EventLog,
  after: Position,
  through: Position,
  signal?: AbortSignal,
): AsyncGenerator<readonly LogEvent[]> {
  let movedAt = performance.now();
  let last: LogEvent | undefined;
  for (; (last?.position ?? after) < through; await setTimeout(PAUSE_MS)) {
    try {
      signal?.throwIfAborted();
      if (last && !(await log.contains(last))) {
        throw new IndexTableError('log-mismatch', 'The log was restored or replaced while it was being read');
      }
      for await (const events of log.read(last?.position ?? after, through)) {
        yield events;
        signal?.throwIfAborted();
        last = events.at(-1) ?? last;
        movedAt = performance.now();
      }
      return;
    } catch (error) {
      if (!hasCode(error, 'unavailable') || performance.now() > movedAt + PATIENCE_MS) throw error;
    }
  }
}
