import type { Readable } from 'node:stream';
import { IndexTableError } from '../errors.js';
import { bodyTooLarge, notJson, parseBody } from '../http/json-body.js';
import { limits } from '../limits.js';

const JSON_TYPE = /^\s*application\/json\s*(;|$)/i;

/** Stops reading as soon as the body is past its limit. */
export async function readJson({ headers, body }: Request): Promise<unknown> {
  const [type, parts] = [headers.get('content-type'), [] as Uint8Array[]];
  if (type !== null && !JSON_TYPE.test(type)) throw notJson();
  if (Number(headers.get('content-length')) > limits.bodyBytes) throw bodyTooLarge();
  let bytes = 0;
  for await (const part of (body ?? []) as AsyncIterable<Uint8Array>) {
    if ((bytes += part.byteLength) > limits.bodyBytes) throw bodyTooLarge();
    parts.push(part);
  }
  if (type === null && bytes > 0) throw notJson();
  if (bytes === 0 && Number(headers.get('content-length')) > 0) {
    throw new IndexTableError(
      'invalid-setup',
      "Other code has read the request's body. Put the handler before any body parser",
    );
  }
  return parseBody(Buffer.concat(parts));
}

/** Throws if the stream fails before its first chunk. It reads no further ahead than the response is read. */
export async function toResponseBody(stream: Readable, signal: AbortSignal): Promise<ReadableStream<Uint8Array>> {
  signal.addEventListener('abort', () => stream.destroy());
  if (signal.aborted) stream.destroy();
  const chunks = stream[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  const next = (): Promise<IteratorResult<Buffer, undefined>> =>
    chunks.next().catch((error: Error) => (signal.aborted ? { done: true, value: undefined } : Promise.reject(error)));
  let first: IteratorResult<Buffer, undefined> | undefined = await next();
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
    const { value } = first ?? (await next());
    first = undefined;
    if (value) controller.enqueue(value);
    else controller.close();
  };
  return new ReadableStream({ pull, cancel: () => void stream.destroy() }, { highWaterMark: 0 });
}
