import type { Turns } from '../async/turns.js';
import { IndexTableError } from '../errors.js';
import type { EventLog, NewEvent, StreamAppend } from '../log/event-log.js';
import { START, type Position } from '../log/position.js';
import type { CheckedEvent } from './event-checker.js';
import { digestOf } from './id-set.js';
import { KnownStreams } from './known-streams.js';

const CONFLICT_PATIENCE_MS = 30_000;

/** Events that follow each other in the input, and belong to one stream. */
interface Run {
  readonly stream: string;
  readonly events: NewEvent[];
}

/**
 * Appends the events whose ids their streams lack. Each append expects the revision at which the ids were checked, so
 * neither a second import nor the last write of a killed one can slip the same events in between.
 */
export class ImportWriter {
  count = 0;
  private readonly streams: KnownStreams;

  constructor(
    private readonly log: EventLog,
    private readonly turns: Turns,
    /** The log's head at first, and then the last event that was appended. */
    public position: Position,
  ) {
    this.streams = new KnownStreams(log, position === START);
  }

  async write(batch: readonly CheckedEvent[]): Promise<void> {
    const runs = runsOf(batch);
    if (!batch.some(({ hasOwnId }) => hasOwnId)) {
      await this.append(runs.map(({ stream, events }) => ({ stream, expected: 'any', events })));
      return;
    }
    await this.streams.meet(new Set(runs.map(({ stream }) => stream)));
    // Only an atomic append tells, when it conflicts, that none of its events were written by us.
    for (const group of this.log.appendsAtomically ? [runs] : runs.map((run) => [run])) {
      if (!(await this.appendMissing(group))) await this.contend(group);
    }
  }

  /** This process's commands wait meanwhile, or a busy stream would move on before every try. */
  private contend(runs: readonly Run[]): Promise<void> {
    const streams = new Set(runs.map(({ stream }) => stream));
    return this.turns.take([...streams], async () => {
      for (const deadline = performance.now() + CONFLICT_PATIENCE_MS; performance.now() < deadline;) {
        // A conflict with nothing new to read means that the log has removed the stream's last events.
        const isRemoved = !(await this.streams.readOn(streams));
        if (await this.appendMissing(runs, isRemoved)) return;
      }
      throw new IndexTableError('revision-conflict', 'Other writers kept changing the streams. Run the import again');
    });
  }

  /** False after a conflict. */
  private async appendMissing(runs: readonly Run[], atAnyRevision = false): Promise<boolean> {
    const { streams } = this;
    const added = new Map<string, Set<bigint>>();
    const appends: StreamAppend[] = [];
    for (const { stream, events } of runs) {
      const digests = added.get(stream) ?? new Set();
      added.set(stream, digests);
      const expected = atAnyRevision ? 'any' : streams.revisionOf(stream) + digests.size;
      const missing = events.filter(({ id }) => {
        const digest = digestOf(id, stream);
        return !streams.has(stream, digest) && !digests.has(digest) && digests.add(digest);
      });
      if (missing.length > 0) appends.push({ stream, expected, events: missing });
    }
    if (!(await this.append(appends))) return false;
    for (const [stream, digests] of added) streams.add(stream, digests, streams.revisionOf(stream) + digests.size);
    return true;
  }

  private async append(appends: readonly StreamAppend[]): Promise<boolean> {
    if (appends.length === 0) return true;
    const appended = await this.log.append(appends);
    if (appended === 'conflict') return false;
    this.position = appended.position;
    for (const { events } of appends) this.count += events.length;
    return true;
  }
}

function runsOf(batch: readonly CheckedEvent[]): Run[] {
  const runs: Run[] = [];
  for (const { stream, event } of batch) {
    const last = runs.at(-1);
    if (last?.stream === stream) last.events.push(event);
    else runs.push({ stream, events: [event] });
  }
  return runs;
}
