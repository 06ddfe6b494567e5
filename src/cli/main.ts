#!/usr/bin/env node
import { run } from './run.js';

const { stdin, stdout, stderr } = process;
const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** The first signal asks the command to wind down. A second one meets no handler, and so ends the process. */
function interruption(): AbortSignal {
  const interrupted = new AbortController();
  const interrupt = (): void => {
    for (const signal of SIGNALS) process.off(signal, interrupt);
    interrupted.abort();
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  return interrupted.signal;
}

const exitCode = await run(process.argv.slice(2), { stdin, stdout, stderr, interruption });

// A config's services may hold connections open, so the process is ended once its output is out.
await Promise.all([stdout, stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))));
process.exit(exitCode);
