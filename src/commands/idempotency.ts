import { v5 as uuidOfName } from 'uuid';
import { hasCode, IndexTableError, type ErrorCode, type ErrorDetails } from '../errors.js';
import { isInternal } from '../events/names.js';
import { digest } from '../keys/key-codec.js';
import { expecting } from '../log/amendments/appends.js';
import { ANY_REQUEST, KEY_USES } from '../log/amendments/mentions.js';
import type { EventLog, StreamAppend } from '../log/event-log.js';
import { isRecord } from '../values/plain-data.js';
import type { Dispatched } from './dispatch-options.js';
import { internalAppend } from './internal-event.js';

const NAMESPACE = '6f1d6c0e-5b53-4a57-9a0c-0d6e1f3b7c42';

export type Refusal = { readonly code: ErrorCode; readonly message: string; readonly details: ErrorDetails };

/** What became of a command that appended nothing. */
export interface Eventless {
  readonly result?: Dispatched;
  readonly refusal?: Refusal;
}

/** Written before the command's events, so that they are at `revision` or later, if anywhere. */
export interface KeyUse extends Eventless {
  readonly request: string;
  readonly stream: string;
  readonly revision: number;
  readonly cause?: string;
  readonly source?: string;
  readonly input?: string;
}

/** A command that a reaction sends. Its first outcome stands, whatever input a later try has. */
export interface Send {
  readonly hash: string;
  /** The id of the event that the reaction was handling. */
  readonly cause: string;
  /** That event's stream. */
  readonly source?: string;
  readonly depth: number;
  /** The failures that count as its outcome. */
  readonly refusals: readonly ErrorCode[];
  /** As text, where a crash can come between the key's use and the events. The next try then finishes this one. */
  readonly input?: string;
}

/** One command's idempotency key. Its events get ids made from the key, by which a later try finds them. */
export class IdempotencyKey {
  /** As of `firstResult`. Its stream decides, as an `id` function may give another each time. */
  firstUse: KeyUse | undefined;

  private constructor(
    private readonly log: EventLog,
    private readonly hash: string,
    private readonly request: string,
    private readonly send?: Send,
  ) {}

  static of(log: EventLog, key: string, command: string, input: unknown): IdempotencyKey {
    return new IdempotencyKey(log, digest(key), digestOf(command, input));
  }

  static ofSend(log: EventLog, send: Send): IdempotencyKey {
    return new IdempotencyKey(log, send.hash, send.hash, send);
  }

  eventId(index: number): string {
    return eventIdOf(this.hash, index);
  }

  /**
   * The result of an earlier try; it throws that try's refusal. Call it after loading the state, so that a try that it
   * misses makes a conflict.
   */
  async firstResult(): Promise<Dispatched | undefined> {
    const use = (await this.log.lastEvent(KEY_USES + this.hash))?.data as KeyUse | undefined;
    if (use && use.request !== this.request && use.request !== ANY_REQUEST) {
      throw new IndexTableError('idempotency-conflict', 'This idempotency key was used for another command or input');
    }
    this.firstUse = use;
    const { result, refusal }: Eventless = !use || use.result || use.refusal ? (use ?? {}) : await this.outcomeOf(use);
    if (refusal) throw new IndexTableError(refusal.code, refusal.message, { details: refusal.details });
    return result;
  }

  /** What must land before the command's events, which start at a revision. */
  record(stream: string, revision: number, outcome?: Eventless): StreamAppend[] {
    const { request, send, firstUse } = this;
    if (!firstUse) {
      const use: KeyUse = { request, stream, revision, cause: send?.cause, ...(outcome ?? { input: send?.input }) };
      const source = use.refusal || use.input ? send?.source : undefined;
      const append = internalAppend(KEY_USES + this.hash, undefined, 'KeyUsed', source ? { ...use, source } : use);
      // With no events of its own, nothing else would stop it once the stream has been erased or redacted.
      return outcome ? [...expecting(this.log, stream, revision - 1), append] : [append];
    }
    // The events of an earlier try may still be on their way. A marker in their place shuts them out, or conflicts.
    const last = { revision: revision - 1 };
    return outcome && send ? [internalAppend(stream, last, 'Marker', outcome, { id: this.eventId(0) })] : [];
  }

  /** Nothing, for a failure that a later try need not repeat. */
  recordRefusal(stream: string, revision: number, error: unknown): StreamAppend[] {
    if (!hasCode(error, ...(this.send?.refusals ?? []))) return [];
    const { code, message, details } = error;
    return this.record(stream, revision, { refusal: { code, message, details } });
  }

  private async outcomeOf(use: KeyUse): Promise<Eventless> {
    let result: Dispatched | undefined;
    let found = 0;
    let wanted = this.eventId(found);
    for await (const events of this.log.readStream(use.stream, { from: use.revision })) {
      for (const { id, type, data, position, stream, revision } of events) {
        if (id !== wanted && result) return { result };
        if (id !== wanted) continue;
        if (isInternal(type)) return data as Eventless;
        result = { position, stream, revision };
        wanted = this.eventId(++found);
      }
    }
    return { result };
  }
}

/** On a log that erases by a tombstone, a key's stream never takes another use. */
export function explainErasedKey(error: unknown): never {
  if (!hasCode(error, 'stream-deleted') || !String(error.details.stream).startsWith(KEY_USES)) throw error;
  throw new IndexTableError('idempotency-conflict', 'This idempotency key was used for a stream that is erased');
}

export function eventIdOf(hash: string, index: number): string {
  return uuidOfName(`${hash}/${index}`, NAMESPACE);
}

function digestOf(command: string, input: unknown): string {
  try {
    return digest(JSON.stringify([command, input], inFixedOrder));
  } catch (cause) {
    const problem = 'with an idempotency key it must have a JSON form, by which a repeat is recognised';
    throw new IndexTableError('invalid-input', `Invalid input for ${command}: ${problem}`, { cause });
  }
}

function inFixedOrder(_: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (value instanceof Map || value instanceof Set) return [...value];
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}
