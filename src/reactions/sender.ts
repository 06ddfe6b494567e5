import pRetry from 'p-retry';
import type { Dispatched } from '../commands/dispatch-options.js';
import type { Dispatcher } from '../commands/dispatcher.js';
import { IdempotencyKey, type Send } from '../commands/idempotency.js';
import { packInput, unpackInput } from '../commands/packed-input.js';
import { hasCode, IndexTableError } from '../errors.js';
import { checkEventSize, toJson } from '../events/to-json.js';
import { expectingNoAmendment } from '../log/amendments/appends.js';
import type { EventLog, LogEvent, Metadata } from '../log/event-log.js';
import { setTimer, timerIn, type Timer } from './timer.js';

const BACKOFF = { retries: Infinity, minTimeout: 10, maxTimeout: 1_000, randomize: true };

/** A command as a handler sends it. */
export interface Outgoing extends Pick<Send, 'hash' | 'cause' | 'source' | 'depth'> {
  readonly command: string;
  readonly input: unknown;
  readonly metadata: Metadata;
}

/** The try that a send belongs to. Making a signal takes long, so only a send that has failed asks for it. */
export interface SendLimit {
  readonly timeout: number;
  readonly endedBy: Error | undefined;
  readonly signal: AbortSignal;
}

/** Sends the commands of reactions and timers, each exactly once. */
export class Sender {
  constructor(
    private readonly log: EventLog,
    private readonly dispatcher: Dispatcher,
  ) {}

  dispatch({ command, input, metadata, hash, cause, source, depth }: Outgoing, limit: SendLimit): Promise<Dispatched> {
    const packed = this.log.appendsAtomically ? undefined : packedIfPlain(command, input);
    // Both depend on the moment, so a later try that got past one would contradict what the handler did about it.
    const send: Send = { hash, cause, source, depth, input: packed, refusals: ['rejected', 'duplicate-key'] };
    return untilSure(() => this.dispatcher.dispatch(command, input, { metadata, timeout: limit.timeout }, send), limit);
  }

  /** `event` is the one whose handler sets the timer. */
  async schedule(reaction: string, event: LogEvent, outgoing: Outgoing, at: Date, limit: SendLimit): Promise<void> {
    const [{ command, hash, cause, source, metadata }, { amendments }] = [outgoing, this.log];
    const input = packInput(command, outgoing.input);
    const target = await this.dispatcher.streamOf(command, unpackInput(input));
    const timer: Timer = { reaction, hash, at: at.getTime(), command, input, metadata, cause, source, target };
    checkEventSize(`The timer for ${command}`, toJson('The metadata', timer));
    for (let known: number | undefined; known !== amendments.revision;) {
      known = amendments.revision;
      if (amendments.amend(event) !== event) throw new IndexTableError('aborted', 'Its event was erased or redacted');
      const fence = expectingNoAmendment(this.log);
      await untilSure(() => setTimer(this.log, timer, undefined, fence), limit);
    }
  }

  /** Sends a due timer's command, unless the timer has ended. A rejection is no failure, nor is an erased stream. */
  async fire({ stream }: LogEvent, limit: SendLimit): Promise<void> {
    await untilSure(async () => {
      // Read again, as it may have been discarded, erased or redacted since.
      const last = await this.log.lastEvent(stream);
      const timer = last && timerIn(last);
      if (!timer) return;
      const { command, input, metadata } = timer;
      await this.dispatcher.dispatch(command, unpackInput(input), { metadata, timeout: limit.timeout }, sendOf(timer));
    }, limit).catch((error: unknown) => {
      if (!hasCode(error, 'rejected', 'stream-deleted')) throw error;
    });
  }

  canFire({ command }: Timer): boolean {
    return this.dispatcher.has(command);
  }

  async hasEnded(event: LogEvent, timer: Timer): Promise<boolean> {
    if ((await this.log.lastEvent(event.stream))?.id !== event.id) return true;
    return IdempotencyKey.ofSend(this.log, sendOf(timer))
      .firstResult()
      .then(Boolean, (error: Error) => hasCode(error, 'rejected') || Promise.reject(error));
  }
}

function packedIfPlain(command: string, input: unknown): string | undefined {
  try {
    return packInput(command, input);
  } catch {
    return undefined;
  }
}

/** Its events start a new chain, so that a timer may set the next one for ever. */
function sendOf({ hash, cause, source }: Timer): Send {
  return { hash, cause, source, depth: 0, refusals: ['rejected'] };
}

/** A handler that met such a failure might send again under another key, and so twice. */
async function untilSure<Result>(send: () => Promise<Result>, limit: SendLimit): Promise<Result> {
  const isPassing = (error: unknown): boolean =>
    hasCode(error, 'unavailable', 'outcome-unknown', 'overloaded', 'timeout', 'revision-conflict');
  if (limit.endedBy) throw limit.endedBy;
  try {
    return await send();
  } catch (error) {
    if (!isPassing(error)) throw error;
    return pRetry(send, { ...BACKOFF, signal: limit.signal, shouldRetry: ({ error }) => isPassing(error) });
  }
}
