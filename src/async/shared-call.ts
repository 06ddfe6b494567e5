/** Lets callers share a run of `work`, but only one that starts after they asked, so that none gets a stale answer. */
export function sharedCall<Result>(work: () => Promise<Result>): () => Promise<Result> {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<Result> | undefined;
  const start = (): Promise<Result> => {
    next = undefined;
    return work();
  };
  return () => (next ??= running = running.then(start, start));
}
