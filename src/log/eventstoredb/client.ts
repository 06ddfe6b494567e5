/**
 * What indextable asks of a client. `@eventstore/db-client` 6.2 and `@kurrent/kurrentdb-client` 1.x both fit.
 * Neither is imported here, since the two break each other when they share a process.
 */
export interface EventStoreClient {
  appendToStream(stream: string, events: ProposedEvent[], options: AppendOptions): Promise<AppendResult>;
  readStream(stream: string, options: ReadStreamOptions): Delivery;
  readAll(options: ReadAllOptions): Delivery;
  subscribeToAll(options: SubscribeOptions): Delivery;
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

export interface ReadStreamOptions extends CallOptions {
  direction: 'forwards' | 'backwards';
  fromRevision: bigint | 'end';
  maxCount: number;
}

export interface ReadAllOptions extends CallOptions {
  direction: 'forwards' | 'backwards';
  fromPosition: AllPosition | 'start' | 'end';
  maxCount: number;
}

export interface SubscribeOptions extends CallOptions {
  fromPosition: AllPosition | 'start';
  filter: { filterOn: 'eventType'; regex: string; checkpointInterval: number; checkpointReached: () => void };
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

/** A read or a subscription. The newer package's reads cannot be cancelled. */
export interface Delivery extends AsyncIterable<{ event?: RecordedEvent }> {
  cancel?(): Promise<void>;
  unsubscribe?(): Promise<void>;
}
