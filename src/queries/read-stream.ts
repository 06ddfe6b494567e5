import { thaw } from '../data/freeze.js';
import type { EventSchemas, RecordedEvent } from '../events/define-events.js';
import { isInternal } from '../events/names.js';
import { readEvent, streamIdOf } from '../events/read-event.js';
import { declarationsOf } from '../events/readers-of.js';
import type { EventLog } from '../log/event-log.js';

/** A stream's events. Those of a type that one of `readers` knows are checked and upcast; the others are as stored. */
export async function* readStream(
  log: EventLog,
  readers: readonly EventSchemas[],
  stream: string,
): AsyncGenerator<RecordedEvent> {
  for await (const events of log.readStream(stream)) {
    for (const event of events) {
      if (isInternal(event.type)) continue;
      const [declared] = declarationsOf(readers, event.type);
      // The log may share its events with the workers, and the caller is free to change these.
      const recorded = readEvent(event, declared, streamIdOf(stream));
      yield { ...recorded, data: declared ? recorded.data : thaw(recorded.data), metadata: thaw(recorded.metadata) };
    }
  }
}
