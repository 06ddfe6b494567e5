import { freezeJson } from '../../values/freeze.js';
import { edited, pathsMatching, valueAt, type Edit, type Path } from '../../values/paths.js';
import { isRecord, isSameData, listOf } from '../../values/plain-data.js';
import { INTERNAL, type LogEvent } from '../log-event.js';

// The library's own events hold things that stem from users' streams: hashes, inputs and error messages.
// This file alone says which event mentions which stream, and where in it those things are.

export const CLAIMS = `${INTERNAL}claim-`;
export const KEY_USES = `${INTERNAL}key-`;

/** Stands for the hash of a command's input once that is gone. Any command then counts as its repeat. */
export const ANY_REQUEST = '0'.repeat(32);

export const REMOVED_MESSAGE = 'The message was removed, as its stream was erased or redacted';

/** Some streams, and the edits to an event's data which take out what stems from them. */
interface Mention {
  readonly streams: readonly unknown[];
  readonly edits: readonly Edit[];
  /** Those that only an erasure calls for. */
  readonly ofErased?: readonly Edit[];
}

const textAt = (data: unknown, ...path: Path): unknown[] => [valueAt(data, path)];
const message = (...path: Path): Edit => ({ path, value: REMOVED_MESSAGE });

const MENTIONS: Readonly<Record<string, (data: unknown, stream: string) => Mention[]>> = {
  Claimed: (data) => [{ streams: pathsMatching(data, 'owners.stream').map((at) => valueAt(data, at)), edits: [] }],
  KeyUsed: (data) => {
    const edits = [message('refusal', 'message'), { path: ['input'], value: undefined }];
    const request = valueAt(data, ['cause']) ? [] : [{ path: ['request'], value: ANY_REQUEST }];
    const source = edits.some(({ path }) => valueAt(data, path)) ? textAt(data, 'source') : [];
    return [
      { streams: textAt(data, 'stream'), edits: [...edits, ...request] },
      { streams: source, edits },
    ];
  },
  Amendment: (data) => [
    {
      streams: valueAt(data, ['changes']) ? textAt(data, 'streams', 0) : [],
      edits: [],
      ofErased: [{ path: ['changes'], value: {} }],
    },
  ],
  Marker: (_, stream) => [{ streams: [stream], edits: [message('refusal', 'message')] }],
  Refused: (data) => [{ streams: textAt(data, 'details', 'stream'), edits: [message('message')] }],
  TimerSet: (data) => [{ streams: [...textAt(data, 'source'), ...textAt(data, 'target')], edits: [] }],
  Ledger: (data) =>
    listOf(valueAt(data, ['queues'])).flatMap((entry, at) => {
      const failure = valueAt(entry, [1, 'failure']);
      const streams = [...textAt(entry, 0), ...listOf(valueAt(failure, ['about']))];
      return failure ? { streams, edits: [message('queues', at, 1, 'failure', 'message')] } : [];
    }),
};

/** Fails for JSON text that has no event with a mention, which spares parsing it. */
export const MAY_MENTION = new RegExp(`"${INTERNAL}(${Object.keys(MENTIONS).join('|')})"`);

/** The users' streams that one of the library's own events is about. */
export function streamsMentionedBy(event: LogEvent): string[] {
  return [...new Set(mentionsIn(event).flatMap(namesIn))];
}

/** Whether an event is of no use without a stream that is erased. */
export function isOfErased(event: LogEvent, isErased: (stream: string) => boolean): boolean {
  if (event.type === `${INTERNAL}TimerSet`) return streamsMentionedBy(event).some(isErased);
  return event.stream.startsWith(KEY_USES) && isErased(String(valueAt(event.data, ['stream'])));
}

/** The event without the messages, inputs and hashes that stem from some streams. */
export function withoutMessages(
  event: LogEvent,
  isCleared: (stream: string) => boolean,
  isErased: (stream: string) => boolean,
): LogEvent {
  const mentions = mentionsIn(event).filter((mention) => namesIn(mention).some(isCleared));
  if (mentions.length === 0 && !isCleared(event.stream)) return event;
  const present = mentions
    .flatMap((each) => [...each.edits, ...((namesIn(each).some(isErased) && each.ofErased) || [])])
    .filter(({ path }) => valueAt(event.data, path) !== undefined);
  const parked = Object.keys(isRecord(event.imported) ? event.imported : {})
    .map((reaction) => message(reaction, 'parked'))
    .filter(({ path }) => valueAt(event.imported, path) !== undefined);
  const [data, imported] = [edited(event.data, present), edited(event.imported, parked) as LogEvent['imported']];
  if (isSameData(data, event.data) && isSameData(imported, event.imported)) return event;
  return { ...event, data: freezeJson(data), imported };
}

function mentionsIn({ type, data, stream }: LogEvent): Mention[] {
  return (type.startsWith(INTERNAL) && MENTIONS[type.slice(INTERNAL.length)]?.(data, stream)) || [];
}

function namesIn({ streams }: Mention): string[] {
  return streams.filter((stream) => typeof stream === 'string');
}
