import { useEffect, useState } from 'preact/hooks';
import type { Definitions } from '../src/http/operations/definitions.js';
import type { ProjectionStatus, Status } from '../src/status/status.js';
import { get, type ApiError } from './api.js';

const POLL_MS = 1_000;
const ANSWER_MS = 15_000;
export const HISTORY_SECONDS = 120;

/** One look at the server. */
export interface Sample {
  /** Seconds since 1970. */
  readonly at: number;
  readonly status: Status;
  /** Events that this process has projected. It stands in where the log cannot count. */
  readonly projected: Readonly<Record<string, number>>;
}

export interface Watched {
  readonly definitions?: Definitions;
  readonly history: readonly Sample[];
  readonly error?: ApiError;
}

/** Polls the server. It stops at a refused token, and starts again when `attempt` changes. */
export function useStatus(attempt: number): Watched {
  const [watched, setWatched] = useState<Watched>({ history: [] });
  useEffect(() => {
    let timer: number | undefined;
    const read = <Answer>(path: string): Promise<Answer> => get(path, {}, AbortSignal.timeout(ANSWER_MS));
    const poll = async (known?: Definitions): Promise<void> => {
      try {
        const [definitions, status, projected] = await Promise.all([
          known ?? read<Definitions>('definitions'),
          read<Status>('status'),
          read<Sample['projected']>('throughput'),
        ]);
        const at = Date.now() / 1_000;
        const isRecent = (sample: Sample): boolean => sample.at > at - HISTORY_SECONDS;
        setWatched(({ history }) => ({
          definitions,
          history: [...history.filter(isRecent), { at, status, projected }],
        }));
        timer = window.setTimeout(() => poll(definitions), POLL_MS);
      } catch (error) {
        setWatched((before) => ({ ...before, error: error as ApiError }));
        // A server that comes back may run another definition.
        if ((error as ApiError).code !== 'unauthorized') timer = window.setTimeout(poll, POLL_MS);
      }
    };
    void poll();
    return () => clearTimeout(timer);
  }, [attempt]);
  return watched;
}

export function statusIn(sample: Sample | undefined, name: string): ProjectionStatus | undefined {
  return sample?.status.projections.find((projection) => projection.name === name);
}

/** Events a second, between each sample and the one before. */
export function throughputOf(history: readonly Sample[], name: string): (number | null)[] {
  const passed = (sample: Sample): number => statusIn(sample, name)?.eventsPassed ?? sample.projected[name] ?? 0;
  return history.map((sample, at) => {
    const before = history[at - 1];
    if (!before || statusIn(before, name)?.generation !== statusIn(sample, name)?.generation) return null;
    return Math.max(0, passed(sample) - passed(before)) / (sample.at - before.at);
  });
}
