import { storedTypesOf, type EventSchemas } from '../events/define-events.js';
import { currentVersionOf } from '../events/versioned.js';
import { unknownName } from '../schemas/check-options.js';
import type { PortableEvent } from '../transfer/portable-event.js';

/** A test's event is in today's shape unless it names its version. A type that the code does not know is refused. */
export function asStored(label: string, events: EventSchemas, event: PortableEvent): PortableEvent {
  const types = storedTypesOf(events);
  const declared = types.get(event.type);
  if (!declared) throw unknownName(label, 'event type', event.type, types.keys(), 'invalid-input');
  return declared === 'ignored' ? event : { ...event, version: event.version ?? currentVersionOf(declared.schema) };
}
