import type { Metadata } from '@grpc/grpc-js';
import type { Database } from './database.js';
import type { Fault, Faults, FaultyCall } from './faults.js';
import { refusals, turnedAway } from './refusals.js';

export interface NodeOptions {
  /** `name:password`. With it, calls without these credentials are refused. */
  readonly login?: string;
  readonly maxAppendBytes?: number;
}

/** Work done, for tests to assert on. */
export interface Counts extends Record<FaultyCall, number> {
  batchAppend: number;
  openReads: number;
  openAppends: number;
  /** The most reads, subscriptions and appends that were open at once. */
  mostOpenCalls: number;
  eventsSent: number;
}

/** What the calls of one server share. */
export interface Node {
  readonly database: Database;
  readonly faults: Faults;
  readonly counts: Counts;
  readonly options: NodeOptions;
}

export function countOpened({ counts }: Node, kind: 'openReads' | 'openAppends'): void {
  counts[kind]++;
  counts.mostOpenCalls = Math.max(counts.mostOpenCalls, counts.openReads + counts.openAppends);
}

export function checkLeader({ faults }: Node, metadata: Metadata): void {
  const requiresLeader = metadata.get('requires-leader')[0] === 'true';
  if (requiresLeader && faults.leaderPort !== undefined) throw refusals.notLeader(faults.leaderPort);
}

/** Throws if the call is refused. Otherwise gives the fault, if any, that the handler has to act out. */
export function admit(node: Node, call: FaultyCall, metadata: Metadata): Fault | undefined {
  node.counts[call]++;
  const { login } = node.options;
  const [authorization] = metadata.get('authorization');
  if (login !== undefined && call !== 'features' && authorization !== `Basic ${btoa(login)}`) {
    throw authorization ? refusals.unauthenticated() : refusals.accessDenied();
  }
  checkLeader(node, metadata);
  const fault = node.faults.take(call);
  if (fault === 'timeout') throw refusals.timeout();
  if (fault && fault in turnedAway) throw turnedAway[fault as keyof typeof turnedAway]();
  return fault;
}
