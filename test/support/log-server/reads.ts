import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Database } from './database.js';
import type { Node } from './node.js';
import { lowerBound, recordedEventOf, textOf, type LogRecord } from './records.js';
import { refusals } from './refusals.js';
import { bytesOf, identifierOf, nameOf, streams } from './stubs.js';

type Options = streams.ReadReq.Options;

/** An event, another message, a pause, or `wait`: nothing to send until something changes. */
export type Step = LogRecord | streams.ReadResp | Promise<void> | 'wait';

const { ReadResp } = streams;
const SEARCH_WINDOW = 32;

export function stepsOf(node: Node, options: Options): Iterable<Step> {
  if (options.hasSubscription()) return subscribe(node, options);
  return options.hasAll() ? readAll(node.database, options) : readStream(node.database, options);
}

/** A link's response holds its target too, unless that is gone. */
export function resolveLink(database: Database, link: LogRecord): Buffer {
  const [, revision, stream = ''] = /^(\d+)@(.*)$/s.exec(textOf(link)) ?? [];
  const target = database.recordAt(stream, Number(revision));
  const isLive = target && database.revisionOf(stream) !== Infinity && database.readStream(stream)?.includes(target);
  const event = new ReadResp.ReadEvent().setLink(recordedEventOf(link)).setCommitPosition(String(link.position));
  return bytesOf(new ReadResp().setEvent(isLive ? event.setEvent(recordedEventOf(target)) : event));
}

function* readStream(database: Database, options: Options): Iterable<Step> {
  const from = options.getStream()!;
  const stream = nameOf(from.getStreamIdentifier());
  const records = database.readStream(stream);
  if (!records) {
    yield new ReadResp().setStreamNotFound(new ReadResp.StreamNotFound().setStreamIdentifier(identifierOf(stream)));
    return;
  }
  const revision = from.hasEnd() ? Infinity : Number(from.getRevision());
  const count = Number(options.getCount());
  if (isBackwards(options)) {
    const end = lowerBound(records, (record) => record.revision <= revision);
    yield* records.slice(Math.max(0, end - count), end).reverse();
  } else {
    const start = lowerBound(records, (record) => record.revision < revision);
    yield* records.slice(start, start + count);
  }
}

/** Forwards includes its starting position; backwards excludes it. */
function* readAll(database: Database, options: Options): Iterable<Step> {
  const { records } = database;
  const matches = filterOf(options);
  const step = isBackwards(options) ? -1 : 1;
  let index = database.indexOf(startOf(database, options)) + Math.min(step, 0);
  for (let left = Number(options.getCount()); left > 0 && records[index]; index += step) {
    const record = records[index]!;
    if (!matches(record)) continue;
    left--;
    yield record;
  }
}

/** Excludes its starting position, which may lie beyond the end of the log. */
function* subscribe({ database, faults }: Node, options: Options): Iterable<Step> {
  const matches = filterOf(options);
  const filter = options.getFilter();
  const interval = filter ? (filter.getMax() || SEARCH_WINDOW) * filter.getCheckpointintervalmultiplier() : Infinity;
  let next = options.hasAll() ? startOf(database, options) : streamStartOf(database, options);
  if (options.getAll()?.hasPosition()) next++;
  let scanned = 0;
  let isLive = false;

  yield new ReadResp().setConfirmation(new ReadResp.SubscriptionConfirmation().setSubscriptionId(randomUUID()));
  for (;;) {
    const record = database.records[database.indexOf(next)];
    if (!record && !isLive) {
      isLive = true;
      if (filter && scanned > 0) yield checkpointAt(next - 1n);
      yield new ReadResp().setCaughtUp(new ReadResp.CaughtUp());
    } else if (!record || faults.holds(record.position)) {
      yield 'wait';
    } else {
      next = record.position + 1n;
      if (matches(record)) yield record;
      if (++scanned % interval !== 0) continue;
      yield checkpointAt(record.position);
      if (faults.scanDelay > 0) yield setTimeout(faults.scanDelay);
    }
  }
}

function startOf(database: Database, options: Options): bigint {
  const from = options.getAll()!;
  if (!from.hasPosition()) return from.hasEnd() ? database.end : 0n;
  const position = BigInt(from.getPosition()!.getCommitPosition());
  if (database.canReadFrom(position)) return position;
  throw options.hasSubscription() ? refusals.invalidSubscriptionStart() : refusals.invalidReadStart();
}

function streamStartOf(database: Database, options: Options): bigint {
  const from = options.getStream()!;
  const records = database.readStream(nameOf(from.getStreamIdentifier())) ?? [];
  const after = from.hasEnd() ? Infinity : from.hasRevision() ? Number(from.getRevision()) : -1;
  return records.find(({ revision }) => revision > after)?.position ?? database.end;
}

function filterOf(options: Options): (record: LogRecord) => boolean {
  if (options.hasStream()) {
    const name = nameOf(options.getStream()!.getStreamIdentifier());
    return ({ stream }) => stream === name;
  }
  const filter = options.getFilter();
  if (!filter) return () => true;
  const field = filter.hasEventType() ? 'type' : 'stream';
  const expression = (filter.getEventType() ?? filter.getStreamIdentifier())!;
  const prefixes = expression.getPrefixList();
  if (prefixes.length > 0) return (record) => prefixes.some((prefix) => record[field].startsWith(prefix));
  const regex = new RegExp(expression.getRegex());
  return (record) => regex.test(record[field]);
}

function checkpointAt(position: bigint): streams.ReadResp {
  const at = String(position);
  return new ReadResp().setCheckpoint(new ReadResp.Checkpoint().setCommitPosition(at).setPreparePosition(at));
}

function isBackwards(options: Options): boolean {
  return options.getReadDirection() === streams.ReadReq.Options.ReadDirection.BACKWARDS;
}
