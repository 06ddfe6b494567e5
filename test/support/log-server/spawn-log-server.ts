import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

export interface RunningLog {
  readonly url: string;
  stop(): Promise<void>;
}

/** The test server in a process of its own, which keeps its stubs and its memory out of the caller's. */
export async function spawnLogServer(): Promise<RunningLog> {
  const child = fork(new URL('main.ts', import.meta.url), {
    execArgv: ['--import', 'tsx'],
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  const exit = once(child, 'exit');
  for await (const url of createInterface(child.stdout!)) {
    return { url, stop: async () => void (child.kill(), await exit) };
  }
  throw new Error('The test log server did not start.');
}
