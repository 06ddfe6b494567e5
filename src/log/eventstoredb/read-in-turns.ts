import type { LogEvent } from '../event-log.js';
import { wasTurnedAway } from './client-errors.js';
import { MOST_CALLS, type Batches, type Connection } from './connection.js';
import { isFullBatch } from './inbox.js';
import type { Lane } from './lane.js';

/** Makes one call for the rest of a read, after the last event that it has given. */
type Resume = (last: LogEvent | undefined) => Batches;

interface Turn {
  readonly events: readonly LogEvent[];
  /** The call, if it stays open. */
  readonly rest: Batches | 'ended' | 'cut';
}

/**
 * A read that holds a place in its lane only while it waits for the server, never for its consumer, which may be
 * paused for long or make calls of its own. A few reads stay open meanwhile; the others take one batch a call.
 */
export async function* readInTurns(connection: Connection, lane: Lane, resume: Resume): Batches {
  let last: LogEvent | undefined;
  const given = (events: readonly LogEvent[]): readonly LogEvent[] => {
    last = events.at(-1);
    return events;
  };
  const start = (): Promise<Turn> => takeTurn(connection.keptOpen, resume(last));

  for (;;) {
    const { events, rest } = await lane.send(() => connection.whenAdmitted(start));
    try {
      if (events.length > 0) yield given(events);
      if (rest === 'cut') continue;
      if (rest !== 'ended') for await (const batch of rest) yield given(batch);
      return;
    } catch (error) {
      if (!wasTurnedAway(error)) throw error;
    } finally {
      if (typeof rest === 'object') {
        connection.keptOpen.delete(rest);
        await rest.return();
      }
    }
  }
}

/** The event, if any, of a call that asks for at most one. */
export function readOne(connection: Connection, lane: Lane, call: () => Batches): Promise<LogEvent | undefined> {
  const start = async (): Promise<LogEvent | undefined> => {
    let only: LogEvent | undefined;
    for await (const [event] of call()) only = event;
    return only;
  };
  return lane.send(() => connection.whenAdmitted(start));
}

async function takeTurn(keptOpen: Set<Batches>, call: Batches): Promise<Turn> {
  const events: LogEvent[] = [];
  let bytes = 0;
  for (let next = await call.next(); !next.done; next = await call.next()) {
    if (events.length === 0 && keptOpen.size < MOST_CALLS.keptOpen) {
      keptOpen.add(call);
      return { events: next.value, rest: call };
    }
    for (const event of next.value) {
      events.push(event);
      bytes += event.bytes;
    }
    if (isFullBatch(events.length, bytes)) {
      await call.return();
      return { events, rest: 'cut' };
    }
  }
  return { events, rest: 'ended' };
}
