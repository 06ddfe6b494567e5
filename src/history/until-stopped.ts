import { aborted } from '../errors.js';

/** A long read that fails with `aborted` once its caller's signal aborts, and with `closed` once the app closes. */
export async function* untilStopped<Item>(
  own: AbortSignal | undefined,
  closing: AbortSignal,
  read: (signal: AbortSignal) => AsyncIterable<Item>,
): AsyncGenerator<Item> {
  const signal = own ? AbortSignal.any([closing, own]) : closing;
  try {
    signal.throwIfAborted();
    for await (const item of read(signal)) {
      yield item;
      signal.throwIfAborted();
    }
  } catch (error) {
    closing.throwIfAborted();
    throw own?.aborted ? aborted(own) : error;
  }
}
