import { EventEmitter } from 'node:events';
import { jsonProposal, lowerBound, MAX_INT64, textOf, toRecord, type LogRecord, type Proposed } from './records.js';
import { refusals, WrongRevision, type Expected } from './refusals.js';

interface StreamMetadata {
  readonly $tb?: number;
  readonly $maxCount?: number;
  readonly $maxAge?: number;
}

const RECORD_HEADER_BYTES = 71;

/** The events and the rules for writing them, in memory. */
export class Database extends EventEmitter<{ written: [] }> {
  /** `$all`, in order. */
  records: LogRecord[] = [];
  /** Where the next record goes. Positions are byte offsets, so sparse; raise it to test large ones. */
  end = 0n;
  #streams = new Map<string, LogRecord[]>();
  /** Where the log ended at its last scavenge. The chunks before that have been rewritten. */
  #scavengedUpTo = 0n;

  constructor() {
    super();
    this.setMaxListeners(0);
    // A real server is never empty either.
    this.append('$user-admin', 'any', [jsonProposal('$UserCreated', { loginName: 'admin' })]);
    this.append('$users', 'any', [jsonProposal('$User', '"admin"')]);
  }

  /** Gives the last event, or for a repeat the one that was written then. */
  append(stream: string, expected: Expected, events: readonly Proposed[]): LogRecord | undefined {
    if (stream === '' || stream === '$$') throw refusals.invalid('Invalid stream name');
    const reopens = this.#isSoftDeleted(stream);
    if (this.#isTombstoned(stream) || (reopens && expected === 'stream_exists')) throw refusals.streamDeleted(stream);
    const current = this.revisionOf(stream);
    if (expected === 'stream_exists' && current < 0) throw new WrongRevision(stream, expected, current);
    // At `any`, a real server spots repeats only while a cache lasts. This one acts as if it never did.
    const revision = expected === 'no_stream' ? (reopens ? current : -1) : expected;
    if (typeof revision === 'number' && revision !== current) {
      const stored = events.map((_, index) => this.recordAt(stream, revision + 1 + index));
      if (events.length > 0 && events.every(({ id }, index) => stored[index]?.id === id)) return stored.at(-1);
      throw new WrongRevision(stream, expected, current);
    }
    const last = events.map((event) => this.#write(stream, event)).at(-1) ?? this.#streams.get(stream)?.at(-1);
    if (reopens && events.length > 0) this.#truncate(stream, BigInt(current + 1));
    return last;
  }

  softDelete(stream: string, expected: Expected): LogRecord {
    this.#checkDeletion(stream, expected);
    if (this.revisionOf(stream) < 0 && expected === 'any') throw new WrongRevision(stream, expected, -1);
    return this.#truncate(stream, MAX_INT64);
  }

  tombstone(stream: string, expected: Expected): LogRecord {
    this.#checkDeletion(stream, expected);
    const event = { ...jsonProposal('$streamDeleted', ''), contentType: 'application/octet-stream' };
    return this.#write(stream, event, Infinity);
  }

  /** What a stream read sees, or undefined if the stream is missing or soft-deleted. */
  readStream(stream: string): readonly LogRecord[] | undefined {
    if (this.#isTombstoned(stream)) throw refusals.streamDeleted(stream);
    const records = this.#streams.get(stream);
    if (!records || this.#isSoftDeleted(stream)) return undefined;
    const hidden = lowerBound(records, this.#hides(stream));
    return hidden === 0 ? records : records.slice(hidden);
  }

  revisionOf(stream: string): number {
    return this.#streams.get(stream)?.at(-1)?.revision ?? -1;
  }

  recordAt(stream: string, revision: number): LogRecord | undefined {
    const records = this.#streams.get(stream) ?? [];
    const record = records[lowerBound(records, (record) => record.revision < revision)];
    return record?.revision === revision ? record : undefined;
  }

  /** The index in `records` of the first one at or after a position. */
  indexOf(position: bigint): number {
    return lowerBound(this.records, (record) => record.position < position);
  }

  /** A scavenged chunk takes any offset for that of its next record, and nothing is read beyond the last record. */
  canReadFrom(position: bigint): boolean {
    const next = this.records[this.indexOf(position)];
    return !next || next.position === position || position < this.#scavengedUpTo;
  }

  /** Removes from `$all` what stream reads no longer see, but for each stream's last event. */
  scavenge(): void {
    const removed = new Set<LogRecord>();
    for (const [stream, records] of this.#streams) {
      const hides = this.#isTombstoned(stream) ? () => true : this.#hides(stream);
      for (const record of records.slice(0, -1).filter(hides)) removed.add(record);
    }
    this.#replace(this.records.filter((record) => !removed.has(record)));
    this.#scavengedUpTo = this.end;
    this.append('$scavenges', 'any', [jsonProposal('$scavengeCompleted')]);
  }

  /** Takes a backup, and gives the function that restores it. */
  backUp(): () => void {
    const [records, end, scavengedUpTo] = [[...this.records], this.end, this.#scavengedUpTo];
    return () => {
      this.#replace([...records]);
      [this.end, this.#scavengedUpTo] = [end, scavengedUpTo];
    };
  }

  #write(stream: string, event: Proposed, revision = this.revisionOf(stream) + 1): LogRecord {
    const record = toRecord(event, stream, revision, this.end);
    this.end += BigInt(
      RECORD_HEADER_BYTES + stream.length + event.type.length + event.data.length + event.metadata.length,
    );
    this.#add(record);
    this.emit('written');
    return record;
  }

  #add(record: LogRecord): void {
    this.records.push(record);
    if (!this.#streams.get(record.stream)?.push(record)) this.#streams.set(record.stream, [record]);
  }

  #replace(records: readonly LogRecord[]): void {
    [this.records, this.#streams] = [[], new Map()];
    for (const record of records) this.#add(record);
  }

  #truncate(stream: string, before: bigint): LogRecord {
    const json = JSON.stringify({ ...this.#metadataOf(stream), $tb: 0 }).replace('"$tb":0', () => `"$tb":${before}`);
    return this.#write(`$$${stream}`, jsonProposal('$metadata', json));
  }

  #checkDeletion(stream: string, expected: Expected): void {
    if (this.#isTombstoned(stream)) throw refusals.streamDeleted(stream);
    const current = this.revisionOf(stream);
    const allowed = { any: true, no_stream: current < 0 || this.#isSoftDeleted(stream), stream_exists: current >= 0 };
    const isMet = typeof expected === 'number' ? expected === current : allowed[expected];
    if (!isMet) throw new WrongRevision(stream, expected, current);
  }

  #hides(stream: string): (record: LogRecord) => boolean {
    const { $tb = 0, $maxCount = Infinity, $maxAge = Infinity } = this.#metadataOf(stream);
    const first = Math.max($tb, this.revisionOf(stream) + 1 - $maxCount);
    return ({ revision, created }) => revision < first || created < Date.now() - $maxAge * 1000;
  }

  #metadataOf(stream: string): StreamMetadata {
    if (stream.startsWith('$$')) return { $maxCount: 1 };
    const latest = this.#streams.get(`$$${stream}`)?.at(-1);
    return latest ? (JSON.parse(textOf(latest)) as StreamMetadata) : {};
  }

  #isSoftDeleted(stream: string): boolean {
    return this.#metadataOf(stream).$tb === Number(MAX_INT64);
  }

  #isTombstoned(stream: string): boolean {
    return this.revisionOf(stream.replace(/^\$\$/, '')) === Infinity;
  }
}
