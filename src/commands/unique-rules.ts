import { setTimeout } from 'node:timers/promises';
import pTimeout from 'p-timeout';
import { Subscription } from 'rxjs';
import { z } from 'zod';
import type { Activities } from '../activity.js';
import { allFinished } from '../async/all-finished.js';
import type { Rechecks } from '../async/recheck.js';
import { messageOf } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import type { Claims } from './claims.js';
import type { Aggregate } from './define-aggregate.js';
import { KeyScan } from './key-scan.js';
import type { StreamStates } from './stream-states.js';
import type { UniqueKey } from './unique-keys.js';

/** Streams that hold one unique key, having gained it without the rule. */
export const duplicateSchema = z.object({
  aggregate: z.string(),
  rule: z.string(),
  key: z.custom<UniqueKey['key']>(),
  streams: z.array(z.string()),
});

export type Duplicate = z.infer<typeof duplicateSchema>;

export interface KeyFindings {
  readonly duplicates: Duplicate[];
  /** The first hundred streams that their aggregate cannot read whole. */
  readonly unreadable: string[];
}

const UNREADABLE_LISTED = 100;
const SCAN_EVERY_MS = 5_000;
/** The first scan of a short log is over by then, so that a new app starts out ready. */
const START_PATIENCE_MS = 2_000;

/** Extends unique rules to the streams that were written without them. */
export class UniqueRules {
  /** By aggregate: why its commands may have to wait. */
  readonly problems = new Map<string, string>();
  private readonly scans = new Map<Aggregate, KeyScan>();
  private readonly closing = new AbortController();
  private readonly following: Promise<void>[] = [];

  constructor(
    aggregates: readonly Aggregate[],
    log: EventLog,
    states: StreamStates,
    claims: Claims,
    private readonly rechecks: Rechecks,
    activities: Activities,
  ) {
    for (const aggregate of aggregates.filter(({ rules }) => rules.length > 0)) {
      const scan = new KeyScan(aggregate, log, states, claims, this.closing.signal);
      this.scans.set(aggregate, scan);
      scan.findings.subscribe((found) => {
        if (!found.key) return;
        const streams = [found.stream, ...found.rivals].sort();
        activities.report({ type: 'duplicate', aggregate: aggregate.name, rule: found.key.rule, streams });
      });
    }
  }

  /** Resolves once every key in the log is claimed under the rules of one aggregate, or of all. */
  async catchUp(aggregate?: Aggregate): Promise<void> {
    if (aggregate) await this.scans.get(aggregate)?.catchUp();
    else for (const scan of this.scans.values()) await scan.catchUp();
  }

  /** Looks at every stream of these categories or, without any, of all. It claims their keys only if told to. */
  async rescan(categories: readonly string[], signal: AbortSignal, claims: boolean): Promise<Duplicate[]> {
    const scans = [...this.scans].filter(([{ name }]) => categories.length === 0 || categories.includes(name));
    return (await this.collect(() => allFinished(scans.map(([, scan]) => scan.rescan(signal, claims))))).duplicates;
  }

  /** Gives what the scans of this process find while the work runs. */
  async collect(work: () => Promise<void>): Promise<KeyFindings> {
    const [duplicates, unreadable] = [new Map<string, Duplicate>(), new Set<string>()];
    const listening = new Subscription();
    for (const [{ name }, { findings }] of this.scans) {
      const subscription = findings.subscribe((found) => {
        if (!found.key) return void (unreadable.size < UNREADABLE_LISTED && unreadable.add(found.stream));
        const { claims, rule, key } = found.key;
        const holders = new Set([found.stream, ...found.rivals, ...(duplicates.get(claims)?.streams ?? [])]);
        duplicates.set(claims, { aggregate: name, rule, key, streams: [...holders].sort() });
      });
      listening.add(subscription);
    }
    await work().finally(() => listening.unsubscribe());
    return { duplicates: [...duplicates.values()], unreadable: [...unreadable] };
  }

  /** Scans in the background, so that commands seldom have to. */
  async start(): Promise<void> {
    const firstScans = [...this.scans].map(
      ([{ name }, scan]) => new Promise<void>((resolve) => void this.following.push(this.follow(name, scan, resolve))),
    );
    await pTimeout(Promise.all(firstScans), { milliseconds: START_PATIENCE_MS, message: false });
  }

  async stop(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.following);
  }

  private async follow(name: string, scan: KeyScan, onTried: () => void): Promise<void> {
    const { signal } = this.closing;
    this.problems.set(name, `Aggregate "${name}" is claiming the unique keys in the log. Commands that gain one wait`);
    while (!signal.aborted) {
      try {
        await scan.catchUp();
        this.problems.delete(name);
        onTried();
        await scan.rescanIfDue(this.rechecks);
      } catch (error) {
        this.problems.set(name, `Aggregate "${name}" could not claim the unique keys in the log: ${messageOf(error)}`);
        onTried();
      }
      await setTimeout(Math.min(SCAN_EVERY_MS, this.rechecks.afterMs), undefined, { signal, ref: false }).catch(
        () => undefined,
      );
    }
  }
}
