import { eventIdOf, type Eventless, type KeyUse, type Refusal } from '../commands/idempotency.js';
import { internalAppend } from '../commands/internal-event.js';
import { hasCode } from '../errors.js';
import { isInternal } from '../events/names.js';
import { BLANK } from '../log/amendments/amendment.js';
import { expecting } from '../log/amendments/appends.js';
import { KEY_USES } from '../log/amendments/mentions.js';
import { NO_STREAM, type EventLog, type LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';

/** A used idempotency key as it moves to another log. */
export interface PortableKey {
  readonly hash: string;
  /** The hash of the command and its input. */
  readonly request: string;
  /** Only for a command that appended nothing: where its result said the stream was. */
  readonly stream?: string;
  readonly revision?: number;
  /** Only for a reaction's command: the id of the event that it was sent for, and why it was refused. */
  readonly cause?: string;
  readonly source?: string;
  readonly refusal?: Refusal;
}

/** Pairs the uses of keys with their outcomes, as the log is read in order. */
export class KeyFinder {
  /** A key is recorded ahead of its command's first event. By that event's id. */
  private readonly awaiting = new Map<string, PortableKey>();

  get withoutOutcome(): number {
    return this.awaiting.size;
  }

  /** The key whose outcome this event is or records, if any. */
  take(event: LogEvent): PortableKey | undefined {
    if (event.type === BLANK) return undefined;
    if (event.stream.startsWith(KEY_USES)) {
      const use = event.data as KeyUse;
      const { request, cause, source } = use;
      const key = {
        hash: event.stream.slice(KEY_USES.length),
        request,
        ...(cause && { cause }),
        ...(use.refusal && source && { source }),
      };
      if (use.result || use.refusal) return withOutcome(key, use.stream, use);
      this.awaiting.set(eventIdOf(key.hash, 0), key);
      return undefined;
    }
    const key = this.awaiting.size > 0 ? this.awaiting.get(event.id) : undefined;
    if (!key) return undefined;
    this.awaiting.delete(event.id);
    return isInternal(event.type) ? withOutcome(key, event.stream, event.data as Eventless) : key;
  }
}

function withOutcome(key: PortableKey, stream: string, { result, refusal }: Eventless): PortableKey {
  return { ...key, stream, ...(result ? { revision: result.revision } : { refusal }) };
}

/** Records a key that came with an event of `stream`. A key that this log has already keeps its own use. */
export async function importKey(log: EventLog, key: PortableKey, stream: string, position?: Position): Promise<void> {
  const { hash, request, revision = NO_STREAM, cause, source, refusal } = key;
  const result = key.stream !== undefined && position ? { position, stream: key.stream, revision } : undefined;
  const use: KeyUse = {
    request,
    stream: key.stream ?? stream,
    revision: 0,
    cause,
    source,
    ...(refusal ? { refusal } : { result }),
  };
  await log
    .append([...expecting(log, use.stream, 'any'), internalAppend(KEY_USES + hash, undefined, 'KeyUsed', use)])
    .catch((error: Error) => hasCode(error, 'stream-deleted') || Promise.reject(error));
}
