import { storedTypesOf, type EventSchemas } from '../events/define-events.js';
import { declarationsOf } from '../events/readers-of.js';
import { currentVersionOf } from '../events/versioned.js';
import { unknownName } from '../schemas/check-options.js';
import type { PortableEvent } from '../transfer/portable-event.js';

/**
 * A test's event is in today's shape unless it names its version. The first of `readers` that reads its type decides
 * which that is. A type that none of them knows is refused.
 */
export function asStored(label: string, readers: readonly EventSchemas[], event: PortableEvent): PortableEvent {
  const known = new Set(readers.flatMap((events) => [...storedTypesOf(events).keys()]));
  if (!known.has(event.type)) throw unknownName(label, 'event type', event.type, known, 'invalid-input');
  const [declared] = declarationsOf(readers, event.type);
  return declared ? { ...event, version: event.version ?? currentVersionOf(declared.schema) } : event;
}
