import { fieldOf } from '../data/plain-data.js';
import type { EventSchemas, RecordedEvent } from '../events/define-events.js';
import { isInternal } from '../events/names.js';
import { readEvent, streamIdOf } from '../events/read-event.js';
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
      const schema = readers.map((schemas) => fieldOf(schemas, event.type)).find(Boolean);
      // The log may share its events with the workers, and the caller is free to change these.
      yield readEvent(structuredClone(event), schema, streamIdOf(stream));
    }
  }
}
