#!/usr/bin/env node
import { run } from './run.js';

const { stdin, stdout, stderr } = process;
const SIGNALS = ['SIGINT', 'SIGTERM'] as const;
/** Under npx, one Ctrl-C arrives twice: from the terminal, and passed on by npm. */
const ECHO_MS = 1_000;

/** The first signal asks the command to wind down. A later one meets no handler, and so ends the process. */
function interruption(): AbortSignal {
  const interrupted = new AbortController();
  const interrupt = (): void => {
    setTimeout(() => SIGNALS.forEach((signal) => process.off(signal, interrupt)), ECHO_MS).unref();
    interrupted.abort();
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  return interrupted.signal;
}

const exitCode = await run(process.argv.slice(2), { stdin, stdout, stderr, interruption });

// A config's services may hold connections open, so the process is ended once its output is out.
await Promise.all([stdout, stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))));
process.exit(exitCode);
