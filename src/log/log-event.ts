import { START, type Position } from './position.js';

/** The revision of a stream without events. */
export const NO_STREAM = -1;

/** The type of the event that stands for a stream's deletion. Its `stream` is the deleted one. */
export const STREAM_DELETED = '$streamDeleted';

/** Starts the name of every stream and event type that indextable writes for itself. */
export const INTERNAL = 'indextable.';

export type Metadata = Readonly<Record<string, unknown>>;

/** What a reaction had made of an event when it was exported. */
export type Handled = 'done' | 'due' | { readonly parked: string };

/** What reactions must know of where an event came from. Users never see it. */
export interface Origin {
  /** Set for an imported event: what each reaction had made of it, if the import said so. */
  readonly imported?: true | Readonly<Record<string, Handled>>;
  /** The number of reactions in the chain that led to it. */
  readonly depth?: number;
}

export interface NewEvent extends Origin {
  /** A lower-case UUID. */
  readonly id: string;
  readonly type: string;
  /** Which of the type's schemas the data follows, from 1. */
  readonly version: number;
  /** JSON text. */
  readonly data: string;
  /** JSON text of an object. */
  readonly metadata?: string;
  /** Milliseconds since 1970, for an event that was first recorded elsewhere. */
  readonly recordedAt?: number;
  /** Names the code that claimed the unique keys which this event gains, so that its peers need not claim them again. */
  readonly claimedBy?: string;
}

export interface LogEvent extends Origin {
  readonly id: string;
  readonly stream: string;
  readonly revision: number;
  readonly position: Position;
  readonly type: string;
  readonly version: number;
  /** Parsed JSON, or a `Uint8Array` where another program wrote something else. */
  readonly data: unknown;
  /** The data as JSON text, only where it has a whole number that parsing rounds. */
  readonly exactJson?: string;
  readonly metadata: Metadata;
  /** As it was appended. Only `read` and `follow` are sure to give it. */
  readonly claimedBy?: string;
  /** Milliseconds since 1970. */
  readonly recordedAt: number;
  /** Roughly its stored size, by which buffers are capped. */
  readonly bytes: number;
}

/** An event's place and id. The id tells this log from another that has an event in the same place. */
export interface Bookmark {
  readonly position: Position;
  readonly id: string;
}

export const BEGINNING: Bookmark = { position: START, id: '' };

export interface StreamAppend {
  readonly stream: string;
  /** The revision of the stream's last event, or `NO_STREAM`. */
  readonly expected: number | 'any';
  /** At least one, unless the log `appendsAtomically` and this is not an append's last part. */
  readonly events: readonly NewEvent[];
}
