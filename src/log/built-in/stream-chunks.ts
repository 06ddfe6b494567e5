import { encodeKey, encodePrefix } from '../../keys/key-codec.js';
import { startingWith } from '../../keys/key-range.js';
import { TABLE_PREFIX, type Item, type KeyRange, type Table } from '../../store/store.js';
import { streamsMentionedBy } from '../amendments/mentions.js';
import { INTERNAL, type LogEvent } from '../event-log.js';
import { formatEvents, numberOf, pageKey, type LogPage } from './pages.js';

/** It leads, so that a page that shows as rewritten has its chunks rewritten too. */
export const STREAMS: Table = { name: `${TABLE_PREFIX}log.streams`, spread: 'range', reversed: 'seldom', leads: true };

/** One stream's events from one page, under the stream and the first one's revision. Every writer makes the same. */
export type Chunk = { readonly events: string };

export const CHUNK_KEYS = startingWith(encodePrefix(''));

/** The stream of the events that a reset has taken out of theirs. The data of each is that reset's number. */
export const NO_NAME = `${INTERNAL}blank`;

/** Beside the chunks, the number of an event: a reset for each event that it took out, and a mention for its stream. */
export type Pointer = { readonly last: number };

export function resetKeyOf(number: number): string {
  return `=${pageKey(number)}`;
}

export function mentionKeysOf(stream: string): KeyRange {
  return startingWith(`@${encodeKey(stream)}`);
}

/** A mention in a page that has an event of its stream is found through that. So a command's own need no pointers. */
export function* pointersOf(pages: readonly Pick<LogPage, 'events'>[]): Generator<Item<Pointer>> {
  for (const { events } of pages) {
    let present: Set<string> | undefined;
    for (const event of events) {
      if (!event.type.startsWith(INTERNAL)) continue;
      const number = numberOf(event.position);
      if (event.stream === NO_NAME) yield { key: resetKeyOf(number), value: { last: Number(event.data) } };
      for (const stream of streamsMentionedBy(event)) {
        present ??= new Set(events.map((each) => each.stream));
        if (!present.has(stream)) yield { key: mentionKeysOf(stream).from + pageKey(number), value: { last: number } };
      }
    }
  }
}

/** All that the stream table holds of some pages. */
export function* itemsOf(pages: readonly Pick<LogPage, 'events'>[]): Generator<Item> {
  yield* chunksOf(pages);
  yield* pointersOf(pages);
}

export function* chunksOf(pages: readonly Pick<LogPage, 'events'>[]): Generator<Item<Chunk>> {
  for (const page of pages) {
    const chunks = new Map<string, { key: string; events: LogEvent[] }>();
    for (const event of page.events) {
      if (event.stream === NO_NAME) continue;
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
