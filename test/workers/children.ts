import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { AppOptions } from 'indextable';
import { onTestFinished } from 'vitest';
import type { Variant } from './tallies.js';

export interface Script {
  readonly options: AppOptions;
  readonly variant?: Variant;
  /** The process sends itself the signal from inside the handler, at the first event with this amount. */
  readonly trap?: { readonly amount: number; readonly signal: 'SIGKILL' | 'SIGSTOP' };
}

/** Resolves once its app is open. It is killed after the test. */
export async function startChild(script: Script) {
  const child = fork(new URL('programs/worker.ts', import.meta.url), [JSON.stringify(script)], {
    execArgv: ['--import', 'tsx'],
  });
  const exited = once(child, 'exit');
  const kill = async () => void (child.kill('SIGKILL'), await exited);
  onTestFinished(kill);
  const [first] = await Promise.race([once(child, 'message'), exited]);
  if (first !== 'ready') throw new Error('The child process ended before it was ready.');
  return {
    exited,
    kill,
    signal: (signal: 'SIGSTOP' | 'SIGCONT') => child.kill(signal),
    tell: (order: 'rebuild' | 'append') => child.send(order),
  };
}
