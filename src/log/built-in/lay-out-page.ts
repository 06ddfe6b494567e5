import { randomUUID } from 'node:crypto';
import { NO_STREAM, type StreamAppend } from '../event-log.js';
import { formatEvent, type StoredPage } from './pages.js';

export interface Layout<Call> {
  readonly page: StoredPage;
  /** The calls that are in the page, each with the number of its last event. The others conflict. */
  readonly accepted: ReadonlyMap<Call, number>;
}

/** Numbers the events of each call whose streams are as it expects, given the calls before it. */
export function layOutPage<Call extends { readonly appends: readonly StreamAppend[] }>(
  calls: readonly Call[],
  revisions: Map<string, number>,
  log: { readonly end: number; readonly copiedThrough: number },
): Layout<Call> {
  const accepted = new Map<Call, number>();
  const texts: string[] = [];
  const now = Date.now();
  for (const call of calls) {
    if (!isAsExpected(call.appends, revisions)) continue;
    for (const { stream, events } of call.appends) {
      let revision = revisions.get(stream) ?? NO_STREAM;
      for (const event of events) texts.push(formatEvent(event, log.end + texts.length + 1, stream, ++revision, now));
      revisions.set(stream, revision);
    }
    accepted.set(call, log.end + texts.length);
  }
  const [first, last] = [log.end + 1, log.end + texts.length];
  return {
    page: { first, last, token: randomUUID(), filed: log.copiedThrough, events: `[${texts.join()}]` },
    accepted,
  };
}

function isAsExpected(appends: readonly StreamAppend[], revisions: ReadonlyMap<string, number>): boolean {
  const advanced = new Map<string, number>();
  return appends.every(({ stream, expected, events }) => {
    const revision = advanced.get(stream) ?? revisions.get(stream) ?? NO_STREAM;
    advanced.set(stream, revision + events.length);
    return expected === 'any' || expected === revision;
  });
}
