import { fork } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';

export interface Job {
  readonly store: string;
  readonly callers: number;
  readonly hotStream?: string;
  /** After each command. */
  readonly pauseMs?: number;
}

export interface Writer {
  readonly pid: number;
  /** The ids that it was told are done, and the codes of its failures. */
  readonly done: string[];
  readonly failures: string[];
  kill(): Promise<void>;
}

/** A process that registers users, or adds to one counter. It is killed after the test. */
export function startWriter(job: Job, program = new URL('programs/writer.ts', import.meta.url), cwd?: string): Writer {
  const child = fork(program, [JSON.stringify(job)], { execArgv: ['--import', 'tsx'], cwd });
  const exited = once(child, 'exit');
  const kill = async () => void (child.kill('SIGKILL'), await exited);
  onTestFinished(kill);
  const writer: Writer = { pid: child.pid!, done: [], failures: [], kill };
  child.on('message', ({ id, code }: { id: string; code: string }) =>
    code === 'ok' ? writer.done.push(id) : writer.failures.push(code),
  );
  return writer;
}
