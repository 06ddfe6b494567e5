import type { RecordedEvent } from '../events/define-events.js';
import { asPlainJson } from '../values/as-plain-json.js';

/** An event that `JSON.stringify` takes: a big integer becomes text, and data that is no JSON `{ base64 }`. */
export function jsonFormOf(event: RecordedEvent): RecordedEvent {
  const { data = null } = event;
  if (data instanceof Uint8Array) return { ...event, data: { base64: Buffer.from(data).toString('base64') } };
  return { ...event, data: asPlainJson(data) };
}
