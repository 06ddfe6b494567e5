import { encodeKey, encodePrefix } from '../../keys/key-codec.js';
import { startingWith } from '../../keys/key-range.js';
import { TABLE_PREFIX, type Item, type Table } from '../../store/store.js';
import type { LogEvent } from '../event-log.js';
import { formatEvents, type LogPage } from './pages.js';

export const STREAMS: Table = { name: `${TABLE_PREFIX}log.streams`, spread: 'range' };

/** One stream's events from one page, under the stream and the first one's revision. Every writer makes the same. */
export type Chunk = { readonly events: string };

export const CHUNK_KEYS = startingWith(encodePrefix(''));

export function* chunksOf(pages: readonly Pick<LogPage, 'events'>[]): Generator<Item<Chunk>> {
  for (const page of pages) {
    const chunks = new Map<string, { key: string; events: LogEvent[] }>();
    for (const event of page.events) {
      const chunk = chunks.get(event.stream);
      if (chunk) chunk.events.push(event);
      else chunks.set(event.stream, { key: encodeKey(event.stream, event.revision), events: [event] });
    }
    for (const { key, events } of chunks.values()) yield { key, value: { events: formatEvents(events) } };
  }
}

/** The number of a chunk's first event, which its text starts with. */
export function firstNumberOf({ events }: Chunk): number {
  return Number.parseInt(String(events).slice('[['.length));
}
