import type { View } from '../cluster/member.js';
import type { EventLog } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { ProjectionStatus } from './status.js';

/** A consumer with work waiting is stalled once it has not moved for this long. */
export const STALL_MS = 30_000;

/** Gives `null`, and adds a problem, if the read fails or takes too long. */
export type Probe = <Result>(part: 'log' | 'store', read: Promise<Result>) => Promise<Result | null>;

export interface Context {
  readonly view: View;
  readonly head: Position | null;
  /** Absent while the store is out of reach. */
  readonly probe: Probe | undefined;
}

export async function lagOf(
  log: EventLog,
  position: Position,
  head: Position,
  probe: Probe,
): Promise<ProjectionStatus['lag']> {
  if (position >= head) return { events: 0, seconds: 0 };
  const ageOfNext = async (): Promise<number> => {
    for await (const [next] of log.read(position, head))
      if (next) return Math.abs(Date.now() - next.recordedAt) / 1_000;
    return 0;
  };
  return { events: log.distance(position, head) ?? null, seconds: await probe('log', ageOfNext()) };
}
