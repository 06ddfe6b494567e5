import { CommanderError } from '@commander-js/extra-typings';
import { EXIT, type ExitCode } from './exit-codes.js';
import type { Io } from './io.js';
import { OutputClosed, Terminal } from './output/terminal.js';
import { defineProgram } from './program.js';

/** Runs one command line. It never throws: a failure is printed, and told by the exit code. */
export async function run(argv: readonly string[], io: Io): Promise<ExitCode> {
  let terminal = new Terminal(io, false);
  let exitCode: ExitCode = EXIT.ok;
  // The callback of the write that failed tells of it.
  for (const stream of [io.stdout, io.stderr]) stream.on('error', () => undefined);
  const program = defineProgram(io, async ({ json = false }, command) => {
    terminal = new Terminal(io, json);
    exitCode = (await command(terminal)) ?? EXIT.ok;
  });
  try {
    await program.parseAsync(argv, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
    if (error instanceof OutputClosed) return EXIT.ok;
    return (await import('./output/report-failure.js')).reportFailure(terminal, error);
  }
}
