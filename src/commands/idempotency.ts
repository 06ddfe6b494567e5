import { v5 as uuidOfName } from 'uuid';
import { IndexTableError } from '../errors.js';
import { digest } from '../keys/key-codec.js';
import { INTERNAL, NO_STREAM, type EventLog, type LogEvent, type StreamAppend } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import { isRecord } from '../values/plain-data.js';
import type { Dispatched } from './dispatch-options.js';
import { internalAppend } from './internal-event.js';

const USES = `${INTERNAL}key-`;
const NAMESPACE = '6f1d6c0e-5b53-4a57-9a0c-0d6e1f3b7c42';

/** Written before the command's events, so that they are at `revision` or later, if anywhere. */
interface KeyUse {
  readonly request: string;
  readonly stream: string;
  readonly revision: number;
  /** Only for a command that appended nothing. */
  readonly result?: Dispatched;
}

/** A used key as it moves to another log. */
export interface PortableKey {
  readonly hash: string;
  /** The hash of the command and its input. */
  readonly request: string;
  /** Only for a command that appended nothing: where its result said the stream was. */
  readonly stream?: string;
  readonly revision?: number;
}

/** One command's idempotency key. Its events get ids made from the key, by which a later try finds them. */
export class IdempotencyKey {
  private readonly hash: string;
  private readonly request: string;
  /** The stream that the key was first used on, as of `firstResult`. An `id` function may give another each time. */
  stream: string | undefined;

  constructor(
    private readonly log: EventLog,
    key: string,
    command: string,
    input: unknown,
  ) {
    this.hash = digest(key);
    this.request = digestOf(command, input);
  }

  eventId(index: number): string {
    return eventIdOf(this.hash, index);
  }

  /** The result of an earlier try. Call it after loading the state, so that a try that it misses makes a conflict. */
  async firstResult(): Promise<Dispatched | undefined> {
    const use = await this.use();
    if (!use || use.result) return use?.result;
    let result: Dispatched | undefined;
    let found = 0;
    let wanted = this.eventId(found);
    for await (const events of this.log.readStream(use.stream, { from: use.revision })) {
      for (const { id, position, stream, revision } of events) {
        if (id !== wanted && result) return result;
        if (id !== wanted) continue;
        result = { position, stream, revision };
        wanted = this.eventId(++found);
      }
    }
    return result;
  }

  /** What must land before the command's events. */
  record(stream: string, revision: number, result?: Dispatched): StreamAppend[] {
    const use: KeyUse = { request: this.request, stream, revision, result };
    return this.stream ? [] : [internalAppend(this.uses, undefined, 'KeyUsed', use)];
  }

  private get uses(): string {
    return USES + this.hash;
  }

  private async use(): Promise<KeyUse | undefined> {
    const use = (await this.log.lastEvent(this.uses))?.data as KeyUse | undefined;
    if (use && use.request !== this.request) {
      throw new IndexTableError('idempotency-conflict', 'This idempotency key was used for another command or input');
    }
    this.stream = use?.stream;
    return use;
  }
}

/** The key whose use an event records, if it does. */
export function portableKeyOf({ stream, data }: LogEvent): PortableKey | undefined {
  if (!stream.startsWith(USES)) return undefined;
  const { request, result } = data as KeyUse;
  const key = { hash: stream.slice(USES.length), request };
  return result ? { ...key, stream: result.stream, revision: result.revision } : key;
}

export function firstEventIdOf({ hash }: PortableKey): string {
  return eventIdOf(hash, 0);
}

/** Records a key that came with an event of `stream`. A key that this log has already keeps its own use. */
export async function importKey(log: EventLog, key: PortableKey, stream: string, position?: Position): Promise<void> {
  const { hash, request, revision = NO_STREAM } = key;
  const result = key.stream !== undefined && position ? { position, stream: key.stream, revision } : undefined;
  const use: KeyUse = { request, stream: key.stream ?? stream, revision: 0, result };
  await log.append([internalAppend(USES + hash, undefined, 'KeyUsed', use)]);
}

function eventIdOf(hash: string, index: number): string {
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
