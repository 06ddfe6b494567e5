import { internalAppend } from '../commands/internal-event.js';
import { hasCode } from '../errors.js';
import { expecting } from '../log/amendments/appends.js';
import {
  INTERNAL,
  type EventLog,
  type LogEvent,
  type Metadata,
  type Origin,
  type StreamAppend,
} from '../log/event-log.js';

// A timer is one event in a stream of its own, so it is set only once. It has ended when its command's idempotency key
// has an outcome, or when another event in that stream says that it was discarded.

export const TIMER_SET = `${INTERNAL}TimerSet`;
const TIMERS = `${INTERNAL}timer-`;

export type Timer = {
  readonly reaction: string;
  /** Names it, and is its command's idempotency key. */
  readonly hash: string;
  /** Milliseconds since 1970. */
  readonly at: number;
  readonly command: string;
  /** Packed as text. */
  readonly input: string;
  readonly metadata: Metadata;
  /** The id of the event whose handler set it. */
  readonly cause: string;
  /** That event's stream, and the one that its command is for. It goes if either is erased. */
  readonly source?: string;
  readonly target?: string;
};

/** Does nothing if the timer has been set before, one of its streams is erased, or `fence` does not hold. */
export async function setTimer(
  log: EventLog,
  timer: Timer,
  origin?: Origin,
  fence: readonly StreamAppend[] = [],
): Promise<void> {
  const unerased = streamsOfTimer(timer).flatMap((stream) => expecting(log, stream, 'any'));
  await log
    .append([...fence, ...unerased, internalAppend(TIMERS + timer.hash, undefined, 'TimerSet', timer, origin)])
    .catch((error: Error) => hasCode(error, 'stream-deleted') || Promise.reject(error));
}

export function streamsOfTimer({ source, target }: Timer): string[] {
  return [...new Set([source, target])].filter((stream) => stream !== undefined);
}

export async function discardTimer(log: EventLog, stream: string): Promise<void> {
  await log.append([internalAppend(stream, { revision: 0 }, 'TimerDiscarded', {})]);
}

export function timerIn({ type, data }: LogEvent): Timer | undefined {
  return type === TIMER_SET ? (data as Timer) : undefined;
}

/** The hash of the timer whose stream this is, if it is one's. */
export function timerOfStream(stream: string): string | undefined {
  return stream.startsWith(TIMERS) ? stream.slice(TIMERS.length) : undefined;
}
