/**
 * What indextable asks of a client. `@eventstore/db-client` 6.2 and `@kurrent/kurrentdb-client` 1.x both fit.
 * Neither is imported here, since the two break each other when they share a process.
 */
export interface EventStoreClient {
  appendToStream(stream: string, events: ProposedEvent[], options: AppendOptions): Promise<AppendResult>;
  tombstoneStream(stream: string, options: CallOptions): Promise<unknown>;
  subscribeToStream(stream: string, options: StreamOptions): Subscription;
  subscribeToAll(options: AllOptions): Subscription;
}

export interface AllPosition {
  commit: bigint;
  prepare: bigint;
}

export interface CallOptions {
  credentials?: { username: string; password: string };
  requiresLeader?: boolean;
  deadline?: number;
}

export interface ProposedEvent {
  id: string;
  type: string;
  contentType: 'application/json';
  data: Record<string, unknown>;
  metadata: Record<string, unknown> | undefined;
  /** Unknown to the client. It is stored in place of `data`, in which parsing has rounded a number. */
  exactJson?: string;
}

/** Each package knows one of these names, and without it appends at any revision. */
export interface AppendOptions extends CallOptions {
  expectedRevision: bigint | 'no_stream';
  streamState: bigint | 'no_stream';
}

export interface AppendResult {
  success: boolean;
  nextExpectedRevision: bigint;
  position?: AllPosition;
}

export interface StreamOptions extends CallOptions {
  fromRevision: bigint | 'end';
}

export interface AllOptions extends CallOptions {
  fromPosition: AllPosition | 'start' | 'end';
  filter?: { filterOn: 'eventType'; regex: string; checkpointInterval: number; checkpointReached: () => void };
}

export interface RecordedEvent {
  id: string;
  streamId: string;
  revision: bigint | number;
  type: string;
  data: unknown;
  metadata: unknown;
  created: Date;
  position?: AllPosition;
}

/** The protocol's message for a recorded event. */
export interface StoredBytes {
  getData_asU8(): Uint8Array;
  getCustomMetadata_asU8(): Uint8Array;
}

/** It is a Node.js stream too. */
export interface Subscription {
  unsubscribe(): Promise<void>;
}
