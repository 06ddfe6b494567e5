import { CommanderError } from '@commander-js/extra-typings';
import { EXIT, type ExitCode } from './exit-codes.js';
import type { Io } from './io.js';
import { OutputClosed, Terminal } from './output/terminal.js';
import { defineProgram, type Chosen } from './program.js';

/** Runs one command line. It never throws: a failure is printed, and told by the exit code. */
export async function run(argv: readonly string[], io: Io): Promise<ExitCode> {
  let terminal = new Terminal(io, false);
  // A failed write is reported through its own callback.
  for (const stream of [io.stdout, io.stderr]) stream.on('error', () => undefined);
  try {
    let chosen = await parse(argv, io);
    // The config may load a .env file, and so name a store or a token only now.
    if (chosen.readsConfig) {
      terminal = new Terminal(io, chosen.options.json ?? false);
      await (await import('./load-config.js')).loadConfig(chosen.options.config);
      chosen = await parse(argv, io);
    }
    terminal = new Terminal(io, chosen.options.json ?? false);
    return (await chosen.perform(terminal)) ?? EXIT.ok;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
    if (error instanceof OutputClosed) return EXIT.ok;
    return (await import('./output/report-failure.js')).reportFailure(terminal, error);
  }
}

/** Options that are not given come from the environment as it is now. */
function parse(argv: readonly string[], io: Io): Promise<Chosen> {
  return new Promise((resolve) => defineProgram(io, resolve).parse(argv, { from: 'user' }));
}
