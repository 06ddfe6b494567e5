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
  /**
   * Adds some of the events from `from` on to the open batch: at least one, and none after `onTaken` has given false.
   * It throws for an event that fails, and keeps nothing of that one.
   */
  take(events: readonly LogEvent[], from: number, onTaken: OnTaken): Promise<void>;
  /**
   * Closes the open batch, and gives its writes with their topics. Meanwhile nothing is taken, and the store stands at
   * the checkpoint. It may add work that earlier events left, up to `room`, a share of a full commit.
   */
  stage(
    checkpoint: Checkpoint,
    room: number,
  ): Promise<{ readonly writes: readonly Writes[]; readonly topics: Topics; readonly isUnfinished: boolean }>;
  /** The staged batch is now stored. */
  committed(): void;
  /** Forgets all that is not committed. With `isStale`, someone else has written since its last commit. */
  reset(isStale: boolean): void;
}

/** `isHandled` is false for an event that the consumer passed over. */
export type OnTaken = (event: LogEvent, isHandled: boolean) => boolean;
