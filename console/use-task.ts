import { useEffect, useRef, useState } from 'preact/hooks';

export interface Task<Result> {
  readonly result?: Result;
  readonly error?: Error;
  readonly isRunning?: boolean;
}

/** The outcome of the latest work that was started. That of earlier work is dropped, however late it comes. */
export function useTask<Result>(): [Task<Result>, (work: () => Promise<Result>) => Promise<void>] {
  const [task, setTask] = useState<Task<Result>>({});
  const latest = useRef(0);
  const start = async (work: () => Promise<Result>): Promise<void> => {
    const mine = ++latest.current;
    setTask(({ result }) => ({ result, isRunning: true }));
    let outcome: Task<Result>;
    try {
      outcome = { result: await work() };
    } catch (error) {
      outcome = { error: error as Error };
    }
    if (mine === latest.current) setTask(outcome);
  };
  return [task, start];
}

/** Loads at first, and again when one of `inputs` changes. */
export function useLoaded<Result>(load: () => Promise<Result>, inputs: readonly unknown[]): Task<Result> {
  const [task, start] = useTask<Result>();
  useEffect(() => void start(load), inputs);
  return task;
}
