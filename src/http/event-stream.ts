import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';
import { fromEvent, takeUntil, type Observable } from 'rxjs';
import type { Context } from './operation.js';
import { reportProblem } from './problem.js';

/** Proxies drop a connection that stays silent, often after 30 or 60 s. */
const KEEP_ALIVE_MS = 15_000;

/** Sends pages as server-sent events. A reader that falls behind gets the latest page next, so no backlog builds up. */
export function eventStream(pages: Observable<unknown>, reply: FastifyReply, { closing, logger }: Context): Readable {
  closing.throwIfAborted();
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
    // A reader that has stopped would never take the end.
    if (reply.raw.writableNeedDrain) return void reply.raw.destroy();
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

  const keepAlive = setInterval(() => isWanted && send(':\n\n'), KEEP_ALIVE_MS);
  const subscription = pages.pipe(takeUntil(fromEvent(closing, 'abort'))).subscribe({
    next(page) {
      unsent = page;
      flush();
    },
    // Until a page is sent, an error can still be the reply's status.
    error: (error: Error) =>
      hasBegun
        ? end(`event: problem\ndata: ${JSON.stringify(reportProblem(error, reply.request, logger))}\n\n`)
        : stream.destroy(error),
    complete: end,
  });
  stream.once('close', () => {
    clearInterval(keepAlive);
    subscription.unsubscribe();
  });
  reply.type('text/event-stream').headers({ 'cache-control': 'no-store, no-transform', 'x-accel-buffering': 'no' });
  // Otherwise a closing server would wait for the idle connection that the stream leaves behind.
  if (reply.request.raw.httpVersionMajor === 1) reply.header('connection', 'close');
  return stream;
}
