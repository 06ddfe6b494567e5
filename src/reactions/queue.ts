import type { LogEvent } from '../log/event-log.js';

/** A failure's message is kept in the log, so it is cut to this many characters. */
export const LONGEST_FAILURE = 500;

type Place = Pick<LogEvent, 'type' | 'revision'>;

/** The waiting events of one type: so many, from a revision on. */
type Cursor = { readonly type: string; readonly from: number; readonly count: number };

export type QueueFailure = {
  readonly revision: number;
  readonly message: string;
  readonly attempts: number;
  /** Milliseconds since 1970. Null once the queue is parked. */
  readonly retryAt: number | null;
  /** For a timer: the users' streams that the message may stem from. */
  readonly about?: readonly string[];
};

/**
 * The events of one stream that a reaction has yet to handle. They stay in the log, so a queue of any length is this
 * small. Each type has its own cursor, as a handler that is added later may start further back than the others.
 */
export type Queue = {
  readonly cursors: readonly Cursor[];
  /** The revisions that were given up before their turn. */
  readonly discarded?: readonly number[];
  readonly failure?: QueueFailure;
  /** What the last worker lacked for the next event. */
  readonly lacks?: string;
};

export function lengthOf(queue: Queue | undefined): number {
  return queue?.cursors.reduce((sum, { count }) => sum + count, 0) ?? 0;
}

export function isParked(queue: Queue | undefined): boolean {
  return queue?.failure?.retryAt === null;
}

/** For an event that the reaction has come past. */
export function holds({ cursors, discarded }: Queue, { type, revision }: Place): boolean {
  return cursors.some((cursor) => cursor.type === type && cursor.from <= revision) && !discarded?.includes(revision);
}

export function withAdded(queue: Queue | undefined, { type, revision }: Place): Queue {
  const first = { type, from: revision, count: 1 };
  if (!queue) return { cursors: [first] };
  if (!queue.cursors.some((cursor) => cursor.type === type)) return { ...queue, cursors: [...queue.cursors, first] };
  const cursors = queue.cursors.map((each) => (each.type === type ? { ...each, count: each.count + 1 } : each));
  return { ...queue, cursors };
}

export function withHandled(queue: Queue, { type, revision }: Place): Queue | undefined {
  const cursors = queue.cursors.map((each) =>
    each.type === type ? { type, from: revision + 1, count: each.count - 1 } : each,
  );
  return released(queue, cursors);
}

export function withDiscarded(queue: Queue, { type, revision }: Place): Queue | undefined {
  const cursors = queue.cursors.map((each) => (each.type === type ? { ...each, count: each.count - 1 } : each));
  return released({ cursors, discarded: [...(queue.discarded ?? []), revision] });
}

/** The queue with a fresh start for its next event. Nothing, if it has none. */
export function released(queue: Queue, cursors = queue.cursors): Queue | undefined {
  const left = cursors.filter(({ count }) => count > 0);
  const discarded = queue.discarded?.filter((revision) => left.some(({ from }) => from <= revision));
  if (left.length === 0) return undefined;
  return discarded?.length ? { cursors: left, discarded } : { cursors: left };
}
