import { setTimeout } from 'node:timers/promises';

/** Called between a check's reads. It throws once the check is cancelled. */
export type Pace = () => Promise<void>;

/** `rest` is how long to pause for each millisecond of work. */
export function paceOf(rest: number, signal: AbortSignal): Pace {
  let restedAt = performance.now();
  return async () => {
    const pauseMs = (performance.now() - restedAt) * rest;
    if (pauseMs > 0) await setTimeout(pauseMs, undefined, { signal }).catch(() => undefined);
    signal.throwIfAborted();
    restedAt = performance.now();
  };
}
