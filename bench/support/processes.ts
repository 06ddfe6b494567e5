import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';

/** Calls exports of a module, each in a process of its own, and gives their results. */
export async function inProcesses<Result>(
  module: string,
  calls: [name: string, ...args: unknown[]][],
): Promise<Result[]> {
  const children = calls.map((call) => fork(new URL('process.ts', import.meta.url), [module, JSON.stringify(call)]));
  let arrived = 0;
  const resultOf = async (child: ChildProcess): Promise<Result> => {
    const results: Result[] = [];
    child.on('message', (message) => {
      if (message !== 'ready') results.push(message as Result);
      else if (++arrived % children.length === 0) for (const each of children) each.send(children.length);
    });
    await once(child, 'close');
    if (results.length === 0) throw new Error(`A process of ${module} failed`);
    return results[0]!;
  };
  return Promise.all(children.map(resultOf)).finally(() => children.forEach((child) => child.kill()));
}

let isOneOfSeveral = false;

export function joinTheOthers(): void {
  isOneOfSeveral = true;
}

/** Waits until the other processes of `inProcesses` have come as far, and gives the number of them all. */
export async function together(): Promise<number> {
  if (!isOneOfSeveral) return 1;
  process.send!('ready');
  return (await once(process, 'message'))[0] as number;
}
