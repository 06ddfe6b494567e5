import { randomUUID } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import type { Appended, Bookmark, EventLog, LogEvent, NewEvent, StreamAppend } from '../../src/log/event-log.js';

export function newEvent(data: unknown = {}, rest: Partial<NewEvent> = {}): NewEvent {
  return { id: randomUUID(), type: 'Noted', version: 1, data: JSON.stringify(data), ...rest };
}

export function newEvents(count: number, data: unknown = {}): NewEvent[] {
  return Array.from({ length: count }, () => newEvent(data));
}

/** A name that no earlier run has used, as a real server keeps their events. */
export function newStream(): string {
  return `note-${randomUUID()}`;
}

export function idsOf(events: readonly { id: string }[]): string[] {
  return events.map(({ id }) => id);
}

export async function append(
  log: EventLog,
  stream: string,
  events: readonly NewEvent[],
  expected: StreamAppend['expected'] = 'any',
): Promise<Appended & Bookmark> {
  const result = await log.append([{ stream, expected, events }]);
  if (result === 'conflict') throw new Error(`${stream} was not at revision ${expected}.`);
  return { ...result, id: events.at(-1)!.id };
}

export async function batchesOf(batches: AsyncIterable<readonly LogEvent[]>): Promise<(readonly LogEvent[])[]> {
  const all = [];
  for await (const batch of batches) all.push(batch);
  return all;
}

export async function collect(batches: AsyncIterable<readonly LogEvent[]>): Promise<LogEvent[]> {
  return (await batchesOf(batches)).flat();
}

/** Follows the log until it has given at least `count` events. */
export async function followFor(log: EventLog, after: Bookmark, count: number): Promise<LogEvent[]> {
  const events: LogEvent[] = [];
  for await (const batch of log.follow(after, new AbortController().signal)) {
    if (events.push(...batch) >= count) break;
  }
  return events;
}

/** The only event after the bookmark, which is its stream's only one too, as each of the four reads gives it. */
export async function inEveryRead(log: EventLog, after: Bookmark, stream: string): Promise<LogEvent[]> {
  const events = [
    ...(await collect(log.read(after.position, (await log.head()).position))),
    ...(await followFor(log, after, 1)),
    ...(await collect(log.readStream(stream))),
    (await log.lastEvent(stream))!,
  ];
  expect(events.map((event) => event.stream)).toEqual(Array(4).fill(stream));
  return events;
}

/** Follows the log in the background. `outcome` gives the error that ended it, if one did. */
export function follower(log: EventLog, after: Bookmark) {
  const controller = new AbortController();
  const events: LogEvent[] = [];
  const run = async () => {
    for await (const batch of log.follow(after, controller.signal)) events.push(...batch);
  };
  const stop = () => controller.abort();
  onTestFinished(stop);
  return { events, stop, outcome: run().catch((error: unknown) => error) };
}
