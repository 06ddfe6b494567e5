import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { run } from '../../src/cli/run.js';
import { embedded } from '../support/stores.js';

const fromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const MAIN = fromRoot('src/cli/main.ts');
export const SHOP = fromRoot('examples/shop/indextable.config.ts');
export const FILMS = fromRoot('examples/films/indextable.config.ts');
export const TICKETS = fromRoot('test/cli/tickets.config.ts');

interface Surroundings {
  stdin?: string | Buffer;
  isTTY?: boolean;
  signal?: AbortSignal;
}

/** Runs the program in this process. */
export async function runCli(argv: string[], { stdin = '', isTTY = false, signal }: Surroundings = {}) {
  const text = { stdout: '', stderr: '' };
  const sink = (name: keyof typeof text) =>
    new Writable({
      write(chunk, _, done) {
        text[name] += chunk;
        done();
      },
    });
  const exitCode = await run(argv, {
    stdin: Readable.from([Buffer.from(stdin)]),
    stdout: sink('stdout'),
    stderr: Object.assign(sink('stderr'), { isTTY }),
    interruption: () => signal ?? new AbortController().signal,
  });
  return { exitCode, ...text };
}

/** The program on one config, store and log. */
export function cliOn(config: string, { store = embedded.fresh(), log }: { store?: string; log?: string } = {}) {
  const options = ['--config', config, '--store', store, ...(log ? ['--log', log] : [])];
  const cli = (argv: string[], surroundings?: Surroundings) => runCli([...argv, ...options], surroundings);
  /** The output of a command that must succeed. */
  const text = async (argv: string[], surroundings?: Surroundings) => {
    const { exitCode, stdout, stderr } = await cli(argv, surroundings);
    if (exitCode !== 0) throw new Error(`${argv.join(' ')} ended with ${exitCode}: ${stderr}${stdout}`);
    return stdout;
  };
  const json = async (argv: string[], surroundings?: Surroundings) =>
    JSON.parse(await text([...argv, '--json'], surroundings));
  const load = (events: object[]) => json(['import'], { stdin: toLines(events) });
  return Object.assign(cli, { store, options, text, json, load });
}

/** Runs a TypeScript program in a process of its own, which is killed after the test. */
export function spawnProgram(argv: string[], { env = {}, cwd = fromRoot('') } = {}) {
  const tsx = fromRoot('node_modules/tsx/dist/loader.mjs');
  const child = spawn(process.execPath, ['--import', tsx, ...argv], { cwd, env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const text = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (chunk) => (text.stdout += chunk));
  child.stderr.setEncoding('utf8').on('data', (chunk) => (text.stderr += chunk));
  const ended = once(child, 'close').then(([exitCode]) => ({ exitCode, ...text }));
  const printed = (pattern: RegExp) =>
    vi.waitFor(
      () => {
        const match = pattern.exec(text.stdout);
        if (!match) throw new Error(`${pattern} is not in: ${text.stdout}${text.stderr}`);
        return match;
      },
      { timeout: 90_000 },
    );
  const stop = (signal: NodeJS.Signals) => (child.kill(signal), ended);
  return { child, ended, printed, stop };
}

export const toLines = (values: object[]) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

export const fromLines = (text: string) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export function tempFile(name: string, content?: string | Buffer) {
  const path = join(embedded.fresh(), name);
  if (content !== undefined) writeFileSync(path, content);
  return path;
}

export function registered(n: number, changes: object = {}) {
  const data = { email: `user${n}@example.com`, name: `User ${n}`, city: 'London', ...changes };
  return { stream: `user-${n}`, type: 'UserRegistered', data };
}

export const manyUsers = (count: number) => Array.from({ length: count }, (_, n) => registered(n));
