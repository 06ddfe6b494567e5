import pRetry from 'p-retry';
import { hasCode, IndexTableError, streamDeleted } from '../errors.js';
import type { EventLog, StreamAppend } from '../log/event-log.js';
import type { Claims } from './claims.js';
import { decide, type Request } from './decide.js';
import type { Dispatched } from './dispatch-options.js';
import { explainErasedKey, type IdempotencyKey } from './idempotency.js';
import { unpackInput } from './packed-input.js';
import { parseInput } from './parse-input.js';
import type { StreamState } from './stream-state.js';
import type { StreamStates } from './stream-states.js';
import type { TimeLimit } from './time-limit.js';
import { keysGained } from './unique-keys.js';
import type { UniqueRules } from './unique-rules.js';

const BACKOFF = { retries: Infinity, minTimeout: 2, maxTimeout: 25, randomize: true };
const CONFLICT = new Error('Another writer got there first');

export interface Execution extends Request {
  readonly expectedRevision?: number;
  readonly key?: IdempotencyKey;
  readonly limit: TimeLimit;
}

/** What a state leads to, before anything is written. */
type Plan = { readonly appends: StreamAppend[]; readonly result?: Dispatched; readonly refusal?: unknown } | 'stale';

/** Load, decide, append with the expected revision, and start over after a conflict. */
export class Executor {
  constructor(
    private readonly log: EventLog,
    private readonly states: StreamStates,
    private readonly claims: Claims,
    private readonly rules: UniqueRules,
  ) {}

  async execute(execution: Execution): Promise<Dispatched> {
    const result = await this.attempt(execution, true);
    if (result) return result;
    const again = async (): Promise<Dispatched> => {
      execution.limit.check();
      // An `id` function may give another stream each time, and the key's first use decides.
      const { stream = execution.stream, input: packed } = execution.key?.firstUse ?? {};
      const { input } = packed
        ? await parseInput(execution.aggregate, execution.command, unpackInput(packed))
        : execution;
      return (await this.attempt({ ...execution, stream, input }, false)) ?? Promise.reject(CONFLICT);
    };
    const minTimeout = this.log.isFair ? 0 : BACKOFF.minTimeout;
    return pRetry(again, { ...BACKOFF, minTimeout, shouldRetry: ({ error }) => error === CONFLICT });
  }

  /** The first attempt trusts what this process knows of the stream, as its append would fail if that were stale. */
  private async attempt(execution: Execution, allowStale: boolean): Promise<Dispatched | undefined> {
    const { aggregate, stream, key } = execution;
    const loaded = await this.states.load(aggregate, stream, { allowStale });
    if (loaded.isErased || this.log.amendments.isErased(stream)) throw streamDeleted(stream);
    const known = key?.firstUse;
    const first = key && (await key.firstResult());
    const use = key?.firstUse;
    if (first || (use && !known && (use.stream !== stream || use.input))) return first;

    const plan = await this.plan(execution, loaded).catch((refusal: unknown): Plan => {
      if (hasCode(refusal, 'unavailable', 'closed')) throw refusal;
      return { refusal, appends: key?.recordRefusal(stream, loaded.revision + 1, refusal) ?? [] };
    });
    if (plan === 'stale') return undefined;
    if ('refusal' in plan || plan.result) {
      // No append will fail if the cached state was stale, so that is checked here.
      if (allowStale && (await this.states.load(aggregate, stream)).eventId !== loaded.eventId) return undefined;
      if (plan.appends.length === 0) return outcomeOf(plan);
    }

    execution.limit.appending();
    const appended = await (key
      ? this.log.append(plan.appends).catch(explainErasedKey)
      : this.log.append(plan.appends));
    if (appended === 'conflict') return void execution.limit.conflicted();
    if ('refusal' in plan || plan.result) return outcomeOf(plan);
    // The command has taken effect, whatever becomes of the cache.
    if (appended.events) await this.states.advance(aggregate, stream, loaded, appended.events).catch(() => undefined);
    return { position: appended.position, stream, revision: appended.revision };
  }

  private async plan(execution: Execution, loaded: StreamState): Promise<Plan> {
    const { aggregate, stream, key } = execution;
    checkRevision(execution, loaded);
    const { events, next } = await decide(execution, loaded);
    const result =
      events.length === 0 ? { position: loaded.userPosition, stream, revision: loaded.userRevision } : undefined;
    const appends = key?.record(stream, loaded.revision + 1, result && { result }) ?? [];
    if (result) return { appends, result };
    const gained = keysGained(aggregate, loaded.state, next.state);
    if (gained.length > 0) {
      // Safe in parallel: if the scan claims one of these keys meanwhile, our append conflicts.
      const [claims] = await Promise.all([
        this.claims.prepare(aggregate, gained, stream, loaded),
        this.rules.catchUp(aggregate),
      ]);
      if (claims === 'stale') return claims;
      appends.push(...claims);
    }
    appends.push({ stream, expected: loaded.revision, events });
    return { appends };
  }
}

function outcomeOf({ result, refusal }: Exclude<Plan, 'stale'>): Dispatched {
  if (!result) throw refusal;
  return result;
}

function checkRevision(
  { stream, expectedRevision: expected }: Execution,
  { userRevision, revision }: StreamState,
): void {
  if (expected === undefined || (expected >= userRevision && expected <= revision)) return;
  const message = `Stream ${JSON.stringify(stream)} is at revision ${userRevision}, not ${expected}`;
  throw new IndexTableError('revision-conflict', message, { details: { stream, expected, actual: userRevision } });
}
