import { QueryClient, useMutation, useQuery, type UseMutationResult } from '@tanstack/preact-query';
import { useEffect } from 'preact/hooks';
import { send, type ApiError, type Ask } from './api.js';

const REFRESH_MS = 2_000;
const PATIENCE_MS = 30_000;
const REPORT_KEPT_MS = 30 * 60_000;

/** Holds all that the console knows of the server. Nothing is queued while offline, to be sent when nobody expects it. */
export const cache = new QueryClient({
  defaultOptions: {
    queries: { networkMode: 'always', gcTime: 0 },
    mutations: { networkMode: 'always' },
  },
});

/** The last answer or the last error, never both, so neither outlives the other. It has neither while it loads. */
export interface Outcome<Answer> {
  readonly answer?: Answer;
  readonly error?: ApiError;
}

export function outcomeOf<Answer>(ask: Ask, unwanted?: AbortSignal): Promise<Outcome<Answer>> {
  return send<Answer>(ask, unwanted).then(
    (answer) => ({ answer }),
    (error: ApiError) => ({ error }),
  );
}

/** Asks again and again, for as long as the answer is shown. */
export function useLive<Answer>(ask: Ask, everyMs = REFRESH_MS): Outcome<Answer> {
  const { data = {} } = useQuery({
    queryKey: ['live', ask],
    queryFn: ({ signal }) => outcomeOf<Answer>({ ...ask, patienceMs: PATIENCE_MS }, signal),
    refetchInterval: everyMs,
  });
  return data;
}

/** For what is too much work to ask for unbidden. Each `run` is asked for once, and says when it was answered. */
export function useReport<Answer>(ask: Ask, run: string | undefined): Outcome<Answer> & { readonly at: number } {
  const { data, dataUpdatedAt } = useQuery({
    queryKey: ['report', ask, run],
    // It goes on while another view is open.
    queryFn: () => outcomeOf<Answer>(ask),
    enabled: run !== undefined,
    staleTime: Infinity,
    gcTime: REPORT_KEPT_MS,
  });
  return { ...data, at: dataUpdatedAt };
}

export function newRun(): string {
  return Date.now().toString(36);
}

/** Shows what a change has brought about. */
export function refresh(): Promise<void> {
  return cache.invalidateQueries({ queryKey: ['live'] });
}

export type Action<Answer> = UseMutationResult<Answer, ApiError, Ask>;

/** Changes something. Its outcome is forgotten when `circumstances` next change, as it may then be untrue. */
export function useAction<Answer>(circumstances: string): Action<Answer> {
  const action = useMutation<Answer, ApiError, Ask>({
    mutationFn: (ask) => send({ body: {}, ...ask }),
    // It counts as pending until the page shows its effect.
    onSuccess: refresh,
  });
  useEffect(() => void (action.isPending || action.reset()), [circumstances]);
  return action;
}
