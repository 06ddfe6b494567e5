import { isLasting } from '../generations/failure.js';
import { PARKED_KEYS, type ParkedNote } from '../generations/notes.js';
import { under } from '../keys/key-range.js';
import { unpackEvent } from '../log/pack-event.js';
import { Overtaken } from './leases.js';
import type { Projector } from './projector.js';
import type { Runtime } from './runtime.js';

const EVENTS_AT_ONCE = 500;

/** Runs one row's parked events again, and commits what comes of them. */
export async function unparkRow({ catalog, checkpoints }: Runtime, projector: Projector, id: string): Promise<void> {
  const { notes } = catalog.tablesOf(projector.partition.generation);
  for (let goesOn = true; goesOn;) {
    const { items, more } = await notes.scan(under('parked', id), EVENTS_AT_ONCE);
    const events = new Map(items.map(({ key, value }) => [key, unpackEvent((value as ParkedNote).event)]));
    goesOn = (await projector.unpark(id, events, more)) && more;
    const { guard, writes } = projector.stage();
    const checkpoint = await checkpoints.commit(guard, writes);
    if (!checkpoint) throw new Overtaken();
    projector.committed(checkpoint);
  }
}

/** Frees the rows that older code parked at an event which this code can take. It writes nothing for the others. */
export async function unparkWhatNowFolds(runtime: Runtime, projector: Projector, signal: AbortSignal): Promise<void> {
  const { notes } = runtime.catalog.tablesOf(projector.partition.generation);
  for await (const items of notes.pages(PARKED_KEYS)) {
    const failed = items.map(({ value }) => value as ParkedNote).filter(({ failure }) => failure);
    for (const id of await projector.rowsThatTake(new Map(failed.map(({ id, event }) => [id, unpackEvent(event)])))) {
      if (signal.aborted) return;
      await unparkRow(runtime, projector, id).catch((error: unknown) => {
        // A projection that no longer parks throws for a later event. Its row stays parked, and so in the status.
        if (!isLasting(error)) throw error;
        projector.restart();
      });
    }
    if (signal.aborted) return;
  }
}
