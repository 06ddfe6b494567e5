import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Controls } from './controls.js';

export interface RunningLog {
  readonly url: string;
  stop(): Promise<void>;
}

export interface SpawnedLog extends RunningLog {
  /** One at a time. */
  control<Name extends keyof Controls>(
    name: Name,
    ...args: Parameters<Controls[Name]>
  ): Promise<ReturnType<Controls[Name]>>;
}

/** The test server in a process of its own, which keeps its stubs and its memory out of the caller's. */
export async function spawnLogServer(): Promise<SpawnedLog> {
  const child = fork(new URL('main.ts', import.meta.url), {
    execArgv: ['--import', 'tsx'],
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
    serialization: 'advanced',
  });
  const exit = once(child, 'exit');
  const control: SpawnedLog['control'] = async (...request) => {
    child.send(request);
    return (await once(child, 'message'))[0].result;
  };
  for await (const url of createInterface(child.stdout!)) {
    return { url, control, stop: async () => void (child.kill(), await exit) };
  }
  throw new Error('The test log server did not start.');
}
