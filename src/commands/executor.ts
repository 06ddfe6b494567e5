import { setTimeout } from 'node:timers/promises';
import { hasCode, IndexTableError } from '../errors.js';
import type { EventLog, StreamAppend } from '../log/event-log.js';
import type { Claims } from './claims.js';
import { decide, type Request } from './decide.js';
import type { Dispatched } from './dispatch-options.js';
import type { IdempotencyKey } from './idempotency.js';
import type { StreamState } from './stream-state.js';
import type { StreamStates } from './stream-states.js';
import { keysGained } from './unique-keys.js';

const CONFLICT_PATIENCE_MS = 30_000;
const LONGEST_BACKOFF_MS = 50;

export interface Execution extends Request {
  readonly expectedRevision?: number;
  readonly key?: IdempotencyKey;
}

/** What a state leads to, before anything is written. */
type Plan =
  { readonly appends: StreamAppend[]; readonly result?: Dispatched } | { readonly refusal: unknown } | 'stale';

/** Load, decide, append with the expected revision, and start over after a conflict. */
export class Executor {
  constructor(
    private readonly log: EventLog,
    private readonly states: StreamStates,
    private readonly claims: Claims,
  ) {}

  async execute(execution: Execution): Promise<Dispatched> {
    const deadline = performance.now() + CONFLICT_PATIENCE_MS;
    for (let tries = 0; performance.now() < deadline; tries++) {
      if (tries > 1) await setTimeout(Math.random() * Math.min(2 ** tries, LONGEST_BACKOFF_MS));
      const stream = execution.key?.stream ?? execution.stream;
      const result = await this.attempt(
        stream === execution.stream ? execution : { ...execution, stream },
        tries === 0,
      );
      if (result) return result;
    }
    const { stream } = execution;
    throw new IndexTableError('revision-conflict', `Other writers kept changing stream ${JSON.stringify(stream)}`, {
      details: { stream },
    });
  }

  /** The first attempt trusts what this process knows of the stream, as its append would fail if that were stale. */
  private async attempt(execution: Execution, allowStale: boolean): Promise<Dispatched | undefined> {
    const { aggregate, stream, key } = execution;
    const loaded = await this.states.load(aggregate, stream, { allowStale });
    const first = key && (await key.firstResult());
    if (first || (key?.stream ?? stream) !== stream) return first;

    const plan = await this.plan(execution, loaded).catch((refusal: unknown): Plan => {
      if (hasCode(refusal, 'unavailable', 'closed')) throw refusal;
      return { refusal };
    });
    if (plan === 'stale') return undefined;
    if ('refusal' in plan || plan.result) {
      // No append will put this outcome to the test.
      if (allowStale && (await this.states.load(aggregate, stream)).eventId !== loaded.eventId) return undefined;
      if ('refusal' in plan) throw plan.refusal;
      if (plan.appends.length === 0) return plan.result;
    }

    const appended = await this.log.append(plan.appends);
    if (appended === 'conflict') return undefined;
    if (plan.result) return plan.result;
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
    const appends = key?.record(stream, loaded.revision + 1, result) ?? [];
    if (result) return { appends, result };
    for (const gained of keysGained(aggregate, loaded.state, next.state)) {
      const claim = await this.claims.prepare(aggregate, gained, stream, loaded);
      if (claim === 'stale') return claim;
      appends.push(claim);
    }
    appends.push({ stream, expected: loaded.revision, events });
    return { appends };
  }
}

function checkRevision(
  { stream, expectedRevision: expected }: Execution,
  { userRevision, revision }: StreamState,
): void {
  if (expected === undefined || (expected >= userRevision && expected <= revision)) return;
  const message = `Stream ${JSON.stringify(stream)} is at revision ${userRevision}, not ${expected}`;
  throw new IndexTableError('revision-conflict', message, { details: { stream, expected, actual: userRevision } });
}
