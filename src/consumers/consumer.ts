import type { LogEvent } from '../log/event-log.js';
import type { Writes } from '../store/store.js';
import type { Checkpoint } from './checkpoints.js';
import type { Topics } from './topics.js';

/** Turns one partition's events into writes, a batch at a time. The next batch grows while the last is committed. */
export interface Consumer {
  /** The digest of its code. */
  readonly code: string;
  /** Of the open batch: 1 when it has all that one commit should take. */
  readonly fullness: number;
  readonly hasWrites: boolean;
  readonly background?: Background;
  /**
   * Adds some of the events from `from` on to the open batch: at least one, and none after `onTaken` has given false.
   * It throws for an event that fails, and keeps nothing of that one.
   */
  take(events: readonly LogEvent[], from: number, onTaken: OnTaken): Promise<void>;
  /**
   * Closes the open batch, and gives its writes with their topics. Meanwhile nothing is taken, and the store stands at
   * the checkpoint. It may add work that earlier events left, up to `room`, a share of a full commit.
   */
  stage(checkpoint: Checkpoint, room: number): Promise<Staging>;
  /** The staged batch is now stored. */
  committed(): void;
  /** Forgets all that is not committed. With `isStale`, someone else has written since its last commit. */
  reset(isStale: boolean): void;
}

export interface Staging {
  readonly writes: readonly Writes[];
  readonly topics: Topics;
  readonly isUnfinished: boolean;
  readonly changes?: Partial<Checkpoint>;
}

/** The part of a consumer that works on its events after it has taken them, at its own pace. */
export interface Background {
  /** Whether it needs a commit, even without new events. */
  readonly hasWork: boolean;
  readonly commitDelayMs: number;
  /** Sets it to work from a checkpoint, until the signal aborts. It calls `onWork` when it needs a commit. */
  start(checkpoint: Checkpoint, signal: AbortSignal, onWork: () => void): Promise<void>;
  /** Resolves once it wants more events, or that signal has aborted. */
  untilRoom(): Promise<void>;
  /** Resolves once what it had begun before that signal aborted has ended. */
  untilIdle(): Promise<void>;
}

/** `isHandled` is false for an event that the consumer passed over. */
export type OnTaken = (event: LogEvent, isHandled: boolean) => boolean;
