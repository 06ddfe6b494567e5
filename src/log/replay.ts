import { setTimeout } from 'node:timers/promises';
import { hasCode } from '../errors.js';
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
  for (let position = after; position < through; await setTimeout(PAUSE_MS)) {
    try {
      signal?.throwIfAborted();
      for await (const events of log.read(position, through)) {
        yield events;
        signal?.throwIfAborted();
        position = events.at(-1)?.position ?? position;
        movedAt = performance.now();
      }
      return;
    } catch (error) {
      if (!hasCode(error, 'unavailable') || performance.now() > movedAt + PATIENCE_MS) throw error;
    }
  }
}
