import type { LogEvent } from './event-log.js';

/** An event as one line of JSON, to keep outside the log. */
export function packEvent(event: LogEvent): string {
  if (!(event.data instanceof Uint8Array)) return JSON.stringify(event);
  return JSON.stringify({ ...event, data: undefined, base64: Buffer.from(event.data).toString('base64') });
}

export function unpackEvent(text: string): LogEvent {
  const event = JSON.parse(text) as LogEvent & { base64?: string };
  if (event.data !== undefined) return event;
  return { ...event, data: new Uint8Array(Buffer.from(event.base64 ?? '', 'base64')) };
}
