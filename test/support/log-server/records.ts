import { randomUUID } from 'node:crypto';
import { bytesOf, identifierOf, shared, streams } from './stubs.js';

export const MAX_INT64 = 2n ** 63n - 1n;

export interface Proposed {
  readonly id: string;
  readonly type: string;
  readonly contentType: string;
  readonly data: Uint8Array;
  readonly metadata: Uint8Array;
}

export interface LogRecord {
  readonly id: string;
  readonly stream: string;
  readonly type: string;
  /** Infinity for a tombstone. */
  readonly revision: number;
  readonly position: bigint;
  readonly created: number;
  /** The finished response, so that a replay measures its reader and not this server. */
  readonly response: Buffer;
}

/** `data` is a value, or JSON text where it holds an integer that a number cannot. */
export function jsonProposal(type: string, data: object | string = {}): Proposed {
  const json = Buffer.from(typeof data === 'string' ? data : JSON.stringify(data));
  return { id: randomUUID(), type, contentType: 'application/json', data: json, metadata: new Uint8Array() };
}

export function toRecord(event: Proposed, stream: string, revision: number, position: bigint): LogRecord {
  const created = Date.now();
  const recorded = new streams.ReadResp.ReadEvent.RecordedEvent()
    .setId(new shared.UUID().setString(event.id))
    .setStreamIdentifier(identifierOf(stream))
    .setStreamRevision(String(revision === Infinity ? MAX_INT64 : revision))
    .setCommitPosition(String(position))
    .setPreparePosition(String(position))
    .setCustomMetadata(event.metadata)
    .setData(event.data);
  recorded
    .getMetadataMap()
    .set('type', event.type)
    .set('content-type', event.contentType)
    .set('created', `${created}0000`);
  const read = new streams.ReadResp.ReadEvent().setEvent(recorded).setCommitPosition(String(position));
  const response = bytesOf(new streams.ReadResp().setEvent(read));
  return { id: event.id, stream, type: event.type, revision, position, created, response };
}

export function recordedEventOf({ response }: LogRecord): streams.ReadResp.ReadEvent.RecordedEvent {
  return streams.ReadResp.deserializeBinary(response).getEvent()!.getEvent()!;
}

export function textOf(record: LogRecord): string {
  return Buffer.from(recordedEventOf(record).getData_asU8()).toString();
}

/** The index of the first item that is not before the sought one, in a sorted list. */
export function lowerBound<Item>(items: readonly Item[], isBefore: (item: Item) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(items[middle]!)) low = middle + 1;
    else high = middle;
  }
  return low;
}
