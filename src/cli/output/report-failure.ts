import { inspect } from 'node:util';
import { IndexTableError, messageOf, withoutCredentials, type ErrorCode } from '../../errors.js';
import { EXIT, type ExitCode } from '../exit-codes.js';
import { jsonLine, printableLines } from './printable.js';
import type { Terminal } from './terminal.js';

const FIX_AND_RESUME = 'Fix the handler or its schema, then run "indextable resume <projection>".';

const outcomes: Readonly<Record<ErrorCode, readonly [exitCode: ExitCode, next?: string]>> = {
  'invalid-input': [EXIT.badInput],
  'not-found': [EXIT.badInput],
  'too-large': [EXIT.badInput],
  'invalid-definition': [EXIT.badSetup, 'Fix the definition in your config.'],
  'invalid-setup': [EXIT.badSetup],
  'log-mismatch': [EXIT.badSetup, 'Check --store and --log. If the log was replaced, run "indextable rebuild".'],
  rejected: [EXIT.refused],
  'duplicate-key': [EXIT.refused],
  'revision-conflict': [EXIT.refused],
  'idempotency-conflict': [EXIT.refused, 'Use a new key for a new command.'],
  'stream-deleted': [EXIT.refused],
  overloaded: [EXIT.tryAgain, 'Try again shortly.'],
  timeout: [EXIT.tryAgain, 'Allow it longer with --timeout. "indextable status" shows what is behind.'],
  'not-ready': [EXIT.tryAgain],
  unavailable: [EXIT.tryAgain, 'Check that the server is running, and that --store and --log name it.'],
  closed: [EXIT.tryAgain],
  halted: [EXIT.halted, FIX_AND_RESUME],
  'handler-failed': [EXIT.halted, 'Fix the handler, and run this again.'],
  'invalid-event': [EXIT.halted, 'Make the schema take the event, with "versioned" if its shape has changed.'],
  parked: [EXIT.halted, '"indextable parked list <projection>" shows why.'],
  'outcome-unknown': [
    EXIT.outcomeUnknown,
    'It may have taken effect. With --idempotency-key, a command is safe to repeat.',
  ],
  aborted: [EXIT.interrupted],
};

/** Says what went wrong and what to do next, on stderr. */
export function reportFailure({ io, wantsJson }: Terminal, error: unknown): ExitCode {
  const { code, message, details } = describe(error);
  const [exitCode, next] =
    code === 'unexpected' ? [EXIT.unexpected, 'Set INDEXTABLE_DEBUG=1 to see where it happened.'] : outcomes[code];
  const stack = process.env.INDEXTABLE_DEBUG ? inspect(error) : undefined;
  const lines = [`error (${code}): ${message}`, next, stack].filter(Boolean).join('\n');
  const text = wantsJson ? jsonLine({ error: { code, message, details } }) : `${printableLines(lines)}\n`;
  io.stderr.write(wantsJson ? text : withoutCredentials(text));
  return exitCode;
}

function describe(error: unknown): { code: ErrorCode | 'unexpected'; message: string; details: object } {
  const message = withoutCredentials(messageOf(error));
  if (error instanceof IndexTableError) return { code: error.code, message, details: error.details };
  // The system's own message names the file or the port.
  const isFromSystem = error instanceof Error && 'syscall' in error;
  return { code: isFromSystem ? 'invalid-input' : 'unexpected', message, details: {} };
}
