import { z } from 'zod';
import { IndexTableError } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import { isPosition, numbersOf, START, type Position } from '../log/position.js';

export const aPosition = z.custom<Position>(isPosition).describe('a position');

/** The head's position. Refuses a caller's position that lies beyond it, or is of another kind of log. */
export async function headSince(log: EventLog, position: Position = START): Promise<Position> {
  // On a log that keeps erased events until a scavenge, only the erasures that this process knows of are skipped.
  const [{ position: head }] = await Promise.all([log.head(), log.amendments.catchUp()]);
  if (position === START || (position <= head && numbersOf(position).length === numbersOf(head).length)) return head;
  throw new IndexTableError('invalid-input', `Position ${position} is not in this log, which ends at ${head}`, {
    details: { position },
  });
}
