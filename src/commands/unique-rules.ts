import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import type { Report } from '../activity.js';
import { isSameData } from '../data/plain-data.js';
import { hasCode } from '../errors.js';
import { INTERNAL } from '../events/names.js';
import type { EventLog } from '../log/event-log.js';
import { START } from '../log/position.js';
import { replay } from '../log/replay.js';
import type { Claims } from './claims.js';
import type { Aggregate } from './define-aggregate.js';
import { internalAppend } from './internal-event.js';
import type { StreamStates } from './stream-states.js';
import { fingerprintOfRule, uniqueKeysOf, type UniqueKey } from './unique-keys.js';

/** Streams that hold one unique key, having gained it without the rule. */
export interface Duplicate {
  readonly aggregate: string;
  readonly rule: string;
  readonly key: UniqueKey['key'];
  readonly streams: string[];
}

/** Findings by key, as each holder of a key finds the others. */
export type Duplicates = Map<string, Duplicate>;

const STREAMS_AT_ONCE = 512;
const STREAMS_REMEMBERED = 200_000;

/** Extends unique rules to the streams that were written without them. */
export class UniqueRules {
  private readonly enforced = new Map<Aggregate, Promise<void>>();

  constructor(
    private readonly log: EventLog,
    private readonly states: StreamStates,
    private readonly claims: Claims,
    private readonly report: Report,
  ) {}

  /** Resolves once every key in the log is claimed under the aggregate's rules. */
  enforce(aggregate: Aggregate): Promise<void> {
    let enforced = this.enforced.get(aggregate);
    if (!enforced) {
      enforced = this.bringIntoForce(aggregate);
      this.enforced.set(aggregate, enforced);
      enforced.catch(() => this.enforced.delete(aggregate));
    }
    return enforced;
  }

  /** Claims the keys of every stream in the log. */
  async backfill(aggregate: Aggregate, duplicates: Duplicates = new Map(), signal?: AbortSignal): Promise<void> {
    if (aggregate.rules.length === 0) return;
    const seen = new LRUCache<string, true>({ max: STREAMS_REMEMBERED });
    for await (const events of replay(this.log, START, (await this.log.head()).position, signal)) {
      const streams: string[] = [];
      for (const { stream } of events) {
        if (!stream.startsWith(`${aggregate.name}-`) || seen.get(stream)) continue;
        seen.set(stream, true);
        streams.push(stream);
      }
      await this.adopt(aggregate, streams, duplicates);
    }
  }

  /** Claims the keys that these streams hold now. One that cannot be folded is an error, unless the caller hears of it. */
  async adopt(
    aggregate: Aggregate,
    streams: Iterable<string>,
    duplicates: Duplicates,
    onUnreadable?: (stream: string) => void,
  ): Promise<void> {
    const adoptKeysOf = async (stream: string): Promise<void> => {
      const loaded = await this.states.load(aggregate, stream);
      for (const key of uniqueKeysOf(aggregate, loaded.state)) {
        const rivals = await this.claims.adopt(aggregate, key, stream, loaded);
        if (rivals.length === 0) continue;
        const holders = new Set([stream, ...rivals, ...(duplicates.get(key.claims)?.streams ?? [])]);
        const found = { aggregate: aggregate.name, rule: key.rule, streams: [...holders].sort() };
        duplicates.set(key.claims, { ...found, key: key.key });
        this.report({ type: 'duplicate', ...found });
      }
    };
    const adoptOrSkip = (stream: string): Promise<void> =>
      adoptKeysOf(stream).catch((error: unknown) => {
        if (!onUnreadable || !hasCode(error, 'invalid-event', 'handler-failed')) throw error;
        onUnreadable(stream);
      });
    await pMap(streams, adoptOrSkip, { concurrency: STREAMS_AT_ONCE });
  }

  /** A writer without a rule records that too, so that bringing the rule back fills in what it missed. */
  private async bringIntoForce(aggregate: Aggregate): Promise<void> {
    const stream = `${INTERNAL}rules-${aggregate.name}`;
    const rules = aggregate.rules.map(fingerprintOfRule).sort();
    for (let isBackfilled = false; ; isBackfilled = true) {
      const last = await this.log.lastEvent(stream);
      const inForce = (last?.data as { rules: string[] } | undefined)?.rules ?? [];
      if (isSameData(inForce, rules)) return;
      if (!isBackfilled && rules.some((rule) => !inForce.includes(rule))) await this.backfill(aggregate);
      if ((await this.log.append([internalAppend(stream, last, 'RulesInForce', { rules })])) !== 'conflict') return;
    }
  }
}
