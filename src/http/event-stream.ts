import { Readable } from 'node:stream';
import { defer, fromEvent, takeUntil, type Observable } from 'rxjs';
import type { Call } from './operation.js';
import { problemOf, type Problem } from './problem.js';

export const EVENT_STREAM = 'text/event-stream';
export const EVENT_STREAM_HEADERS = {
  'content-type': EVENT_STREAM,
  'cache-control': 'no-store, no-transform',
  'x-accel-buffering': 'no',
};

/** Proxies drop a connection that stays silent, often after 30 or 60 s. */
const KEEP_ALIVE_MS = 15_000;

interface Reader {
  readonly report: (error: unknown) => Problem;
  /** Says whether it has closed the connection, as the reader takes nothing more. */
  readonly cutOffIfStuck?: () => boolean;
}

/** Sends pages as server-sent events. A reader that falls behind gets the latest page next, so no backlog builds up. */
export function eventStream(pages: Observable<unknown>, call: Call, closing: AbortSignal, reader: Reader): Readable {
  let unsent: unknown;
  let isWanted = false;
  let hasBegun = false;

  const send = (chunk: string): void => {
    [unsent, isWanted, hasBegun] = [undefined, false, true];
    stream.push(chunk);
  };
  const flush = (): void => {
    if (isWanted && unsent !== undefined) send(`data: ${JSON.stringify(unsent)}\n\n`);
  };
  const end = (last = ''): void => {
    clearInterval(keepAlive);
    if (reader.cutOffIfStuck?.()) return;
    send(last);
    stream.push(null);
  };
  const stream = new Readable({
    highWaterMark: 0,
    read(): void {
      isWanted = true;
      flush();
    },
  });

  // A browser's `EventSource` connects again after a stream has ended, but never after another status than 200.
  const mustReconnect = (error: unknown): boolean =>
    call.header('accept') === EVENT_STREAM && problemOf(error).status > 500;
  const keepAlive = setInterval(() => isWanted && send(':\n\n'), KEEP_ALIVE_MS);
  const subscription = defer(() => (closing.throwIfAborted(), pages))
    .pipe(takeUntil(fromEvent(closing, 'abort')))
    .subscribe({
      next(page) {
        unsent = page;
        flush();
      },
      // Until a page is sent, an error can still be the reply's status.
      error: (error: Error) =>
        hasBegun || mustReconnect(error)
          ? end(`event: problem\ndata: ${JSON.stringify(reader.report(error))}\n\n`)
          : stream.destroy(error),
      complete: end,
    });
  stream.once('close', () => {
    clearInterval(keepAlive);
    subscription.unsubscribe();
  });
  return stream;
}
