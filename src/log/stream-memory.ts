import { getHeapStatistics } from 'node:v8';

/** What an import may spend on knowing streams. That is some three million of them, where Node has its usual 4 GiB. */
export const IMPORT_STREAM_BYTES = Math.min(getHeapStatistics().heap_size_limit / 16, 256 * 1024 * 1024);

/** Roughly the bytes of a map's entry for a stream. */
export function weightOfStream(stream: string): number {
  return stream.length + 64;
}
