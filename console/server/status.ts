import { useQuery } from '@tanstack/preact-query';
import type { Definitions } from '../../src/http/operations/definitions.js';
import type { ProjectionStatus, Status } from '../../src/status/status.js';
import type { ApiError } from './api.js';
import { cache, outcomeOf } from './cache.js';

const POLL_MS = 1_000;
/** The status answers within a few seconds, also during an outage of the store. */
const PATIENCE_MS = 8_000;
const DEFINITIONS_MS = 3_000;
const [STATUS, DEFINITIONS] = [
  ['live', 'status'],
  ['live', 'definitions'],
];
export const HISTORY_SECONDS = 120;

/** One look at the server. */
export interface Sample {
  /** Seconds since 1970. */
  readonly at: number;
  readonly status?: Status;
  readonly error?: ApiError;
  /** Events that this process has projected. It stands in where the log cannot count. */
  readonly projected?: Readonly<Record<string, number>>;
}

/** Oldest first. */
export function useSamples(): readonly Sample[] {
  const { data = [] } = useQuery({
    queryKey: STATUS,
    async queryFn({ signal }): Promise<Sample[]> {
      const [{ answer: status, error }, { answer: projected }] = await Promise.all([
        outcomeOf<Status>({ path: 'status', patienceMs: PATIENCE_MS }, signal),
        outcomeOf<Sample['projected']>({ path: 'throughput', patienceMs: PATIENCE_MS }, signal),
      ]);
      const at = Date.now() / 1_000;
      const recent = cache.getQueryData<Sample[]>(STATUS)?.filter((sample) => sample.at > at - HISTORY_SECONDS);
      return [...(recent ?? []), { at, status, error, projected }];
    },
    refetchInterval: POLL_MS,
    // Otherwise a tab that is turned back to would first show how things were when it was left.
    refetchIntervalInBackground: true,
    structuralSharing: false,
  });
  return data;
}

/** It follows deploys, and keeps the last definitions through an outage, so that no form is lost. */
export function useDefinitions(): { readonly answer?: Definitions; readonly error?: ApiError } {
  const { data = {} } = useQuery({
    queryKey: DEFINITIONS,
    queryFn: async ({ signal }) => ({
      answer: cache.getQueryData<{ answer?: Definitions }>(DEFINITIONS)?.answer,
      ...(await outcomeOf<Definitions>({ path: 'definitions', patienceMs: PATIENCE_MS }, signal)),
    }),
    refetchInterval: DEFINITIONS_MS,
    // It would take fields in another order for no change.
    structuralSharing: false,
  });
  return data;
}

export function statusIn(status: Status | undefined, name: string): ProjectionStatus | undefined {
  return status?.projections.find((projection) => projection.name === name);
}

/** Events a second, between each sample and the one before. */
export function throughputOf(samples: readonly Sample[], name: string): (number | null)[] {
  return samples.map(({ at, status, projected }, index) => {
    const before = samples[index - 1];
    const [now, then] = [statusIn(status, name), statusIn(before?.status, name)];
    if (!before || !now || !then || now.generation !== then.generation || now.state === 'unknown') return null;
    const passed = (now.eventsPassed ?? projected?.[name] ?? 0) - (then.eventsPassed ?? before.projected?.[name] ?? 0);
    return Math.max(0, passed) / (at - before.at);
  });
}
