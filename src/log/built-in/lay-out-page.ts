import { randomUUID } from 'node:crypto';
import { AMENDMENTS } from '../amendments/amendment.js';
import { NO_STREAM, type StreamAppend } from '../event-log.js';
import { formatEvent, SEALED, type StoredPage } from './pages.js';
import type { Tail } from './tail.js';

/** One call of `append`, by this process or another. A part without events only expects a revision. */
export interface Append {
  /** Only one that has been offered has an id, under which the page that takes it lists it. */
  readonly id?: string;
  readonly parts: readonly StreamAppend[];
}

/** The end of the log at one moment, with the revisions that some streams had then. */
export interface LogEnd extends Readonly<Pick<Tail, 'end' | 'copiedThrough' | 'lastPage'>> {
  readonly revisions: ReadonlyMap<string, number>;
}

export interface PageLayout<Each> {
  readonly page: StoredPage;
  /** The appends that are in the page, each with the number of its last event. */
  readonly accepted: ReadonlyMap<Each, number>;
}

/** Numbers the events of each append whose streams are as it expects, given the appends before it. */
export function layOutPage<Each extends Append>(appends: readonly Each[], log: LogEnd): PageLayout<Each> {
  const [accepted, revisions, now] = [new Map<Each, number>(), new Map(log.revisions), Date.now()];
  const [texts, carried]: [string[], [string, number][]] = [[], []];
  for (const append of appends) {
    if (!isAsExpected(append.parts, revisions)) continue;
    for (const { stream, events } of append.parts) {
      let revision = revisions.get(stream) ?? NO_STREAM;
      for (const event of events) texts.push(formatEvent(event, log.end + texts.length + 1, stream, ++revision, now));
      revisions.set(stream, revision);
    }
    accepted.set(append, log.end + texts.length);
    if (append.id) carried.push([append.id, log.end + texts.length]);
    // An amendment's record ends its page, as it may change the revisions that the other appends were checked against.
    if (append.parts.at(-1)?.stream === AMENDMENTS) break;
  }
  const page: StoredPage = {
    ...{ first: log.end + 1, last: log.end + texts.length, token: randomUUID() },
    ...(log.lastPage && { after: log.lastPage.token }),
    ...{ filed: log.copiedThrough, events: `[${texts.join()}]` },
    ...(carried.length > 0 && { carried: JSON.stringify(carried) }),
  };
  return { page, accepted };
}

export function isAsExpected(parts: readonly StreamAppend[], revisions: ReadonlyMap<string, number>): boolean {
  let found: ExactPart[] | undefined;
  return parts.every(({ stream, expected }, at) =>
    expected === 'any'
      ? revisions.get(stream) !== SEALED
      : expected === (found ??= withRevisions(parts, revisions))[at]?.expected,
  );
}

/** Whether a stream is already beyond the revision that a part expects, so that it can never land. */
export function isPassed(parts: readonly StreamAppend[], revisions: ReadonlyMap<string, number>): boolean {
  return parts.some(
    ({ stream, expected }) => (expected === 'any' ? Number.MAX_VALUE : expected) < (revisions.get(stream) ?? NO_STREAM),
  );
}

/** The same parts, each expecting the revision that it would find. */
export function withRevisions(parts: readonly StreamAppend[], revisions: ReadonlyMap<string, number>): ExactPart[] {
  const advanced = new Map<string, number>();
  return parts.map(({ stream, events }) => {
    const expected = advanced.get(stream) ?? revisions.get(stream) ?? NO_STREAM;
    advanced.set(stream, expected + events.length);
    return { stream, expected, events };
  });
}

export type ExactPart = StreamAppend & { readonly expected: number };

export function streamsOf(appends: Iterable<Append>): Set<string> {
  const streams = new Set<string>();
  for (const { parts } of appends) for (const { stream } of parts) streams.add(stream);
  return streams;
}

/** Roughly what it adds to a page. */
export function bytesOf({ parts }: Append): number {
  let bytes = 0;
  for (const { stream, events } of parts) {
    for (const event of events) bytes += stream.length + event.data.length + (event.metadata?.length ?? 0) + 100;
  }
  return bytes;
}
