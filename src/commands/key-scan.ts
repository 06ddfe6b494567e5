import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { Subject } from 'rxjs';
import type { PastCheck, Rechecks } from '../async/recheck.js';
import { sharedCall } from '../async/shared-call.js';
import { REDACTED } from '../log/amendments/amendment.js';
import { INTERNAL, NO_STREAM, type EventLog, type LogEvent } from '../log/event-log.js';
import { START, type Position } from '../log/position.js';
import { replay } from '../log/replay.js';
import type { Claims } from './claims.js';
import type { Aggregate } from './define-aggregate.js';
import { internalAppend } from './internal-event.js';
import type { StreamStates } from './stream-states.js';
import { uniqueKeysOf, type UniqueKey } from './unique-keys.js';

/** A stream that holds a key which others hold too, or that its aggregate cannot read whole. */
export type ScanFinding = { readonly stream: string } & (
  { readonly key: UniqueKey; readonly rivals: readonly string[] } | { readonly key?: undefined }
);

/** It is kept in the log, so that a restored backup takes it back together with the claims. */
interface ScanState {
  readonly through: Position;
  readonly fullScan?: PastCheck;
}

const STREAMS_AT_ONCE = 512;
const STREAMS_REMEMBERED = 200_000;
const SAVE_AFTER = { events: 5_000, ms: 5_000 };
/** Another process may have gone ahead by more than is worth reading again. */
const LOOK_AFTER_MS = 1_000;

/**
 * Follows the log for one aggregate, and claims the keys of streams that were written by an import, by a writer without
 * the rules, or by other code. Each version of the code starts from the beginning, as it may find other keys.
 */
export class KeyScan {
  readonly findings = new Subject<ScanFinding>();
  private state: ScanState = { through: START };
  private unsaved = { events: 0, streams: 0 };
  private savedAt = -Infinity;
  private caughtUpAt = -Infinity;

  constructor(
    private readonly aggregate: Aggregate,
    private readonly log: EventLog,
    private readonly states: StreamStates,
    private readonly claims: Claims,
    private readonly closing: AbortSignal,
  ) {}

  /** Resolves once the keys of every event that was appended before the call are claimed. */
  readonly catchUp = sharedCall(async (): Promise<void> => {
    const { position: head } = await this.log.head();
    if (head > this.state.through && performance.now() > this.caughtUpAt + LOOK_AFTER_MS) await this.skipAhead();
    const at = Date.now();
    let isFullScan = this.state.through === START;
    const adopted = new LRUCache<string, number>({ maxSize: STREAMS_REMEMBERED, sizeCalculation: () => 1 });
    const digest = this.aggregate.digest();
    for await (const events of this.log.read(this.state.through, head)) {
      this.closing.throwIfAborted();
      const foreign = events.filter(({ claimedBy }) => claimedBy !== digest);
      this.unsaved.streams += await this.adoptStreamsOf(foreign, adopted);
      this.unsaved.events += events.length;
      isFullScan &&= foreign.length === events.length;
      const fullScan = isFullScan ? { at, ms: Date.now() - at } : this.state.fullScan;
      this.state = { through: events.at(-1)?.position ?? head, fullScan };
      const hasWorked = this.unsaved.streams > 0 && performance.now() > this.savedAt + SAVE_AFTER.ms;
      if (hasWorked || this.unsaved.events >= SAVE_AFTER.events) await this.save();
    }
    if (this.unsaved.streams >= STREAMS_AT_ONCE) await this.save();
    this.caughtUpAt = performance.now();
  });

  /** Looks at every stream again, whoever wrote it. Without `claims` it only finds duplicates. */
  async rescan(signal: AbortSignal, claims = true): Promise<void> {
    const unclaimed = claims ? undefined : new Map<string, string[]>();
    const adopted = new LRUCache<string, number>({ max: STREAMS_REMEMBERED });
    for await (const events of replay(this.log, START, (await this.log.head()).position, signal)) {
      await this.adoptStreamsOf(events, adopted, unclaimed);
    }
  }

  async rescanIfDue(rechecks: Rechecks): Promise<void> {
    if (this.state.through === START || !rechecks.isDue(this.state.fullScan)) return;
    await this.skipAhead();
    if (!rechecks.isDue(this.state.fullScan)) return;
    const record = (fullScan: PastCheck): Promise<void> => {
      this.state = { ...this.state, fullScan };
      return this.save();
    };
    // Recorded first as well, so that the other processes leave it to this one.
    const at = Date.now();
    await record({ at, ms: this.state.fullScan?.ms ?? 0 });
    await this.rescan(this.closing);
    await record({ at, ms: Date.now() - at });
  }

  /** Losing it costs only time, so a failure is not the caller's. */
  async save(): Promise<void> {
    [this.unsaved, this.savedAt] = [{ events: 0, streams: 0 }, performance.now()];
    await this.log.append([internalAppend(this.stream, 'any', 'KeysScanned', this.state)]).catch(() => undefined);
  }

  private get stream(): string {
    return `${INTERNAL}scan-${this.aggregate.name}-${this.aggregate.digest()}`;
  }

  private async skipAhead(): Promise<void> {
    const saved = (await this.log.lastEvent(this.stream))?.data as ScanState | undefined;
    const { through, fullScan } = this.state;
    this.state = {
      through: saved && saved.through > through ? saved.through : through,
      fullScan: (saved?.fullScan?.at ?? 0) >= (fullScan?.at ?? 0) ? saved?.fullScan : fullScan,
    };
  }

  /** `adopted` has the revision at which each stream was last looked at. Gives how many needed another look. */
  private async adoptStreamsOf(
    events: readonly LogEvent[],
    adopted: LRUCache<string, number>,
    unclaimed?: Map<string, string[]>,
  ): Promise<number> {
    const { aggregate } = this;
    const prefix = `${aggregate.name}-`;
    const mayGainKeys = ({ stream, type, revision }: LogEvent): boolean =>
      stream.startsWith(prefix) &&
      (aggregate.handlers.has(type) || type === REDACTED) &&
      revision > (adopted.get(stream) ?? NO_STREAM);
    const streams = new Set(events.filter(mayGainKeys).map(({ stream }) => stream));
    const adopt = async (stream: string): Promise<void> => {
      this.closing.throwIfAborted();
      const loaded = await this.states.loadReadable(aggregate, stream);
      if (!loaded.isWhole) this.findings.next({ stream });
      for (const key of uniqueKeysOf(aggregate, loaded.state)) {
        const rivals = await this.claims.adopt(aggregate, key, stream, loaded, unclaimed);
        if (rivals.length > 0) this.findings.next({ stream, key, rivals });
      }
      adopted.set(stream, loaded.revision);
    };
    if (streams.size > 0) await pMap(streams, adopt, { concurrency: STREAMS_AT_ONCE });
    return streams.size;
  }
}
