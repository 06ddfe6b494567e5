import { createInterface } from 'node:readline';
import { aborted } from '../../errors.js';
import type { Io } from '../io.js';
import { printableLines } from '../output/printable.js';

/** Whether someone would see a question, and could answer it. */
export function canAsk({ stdin, stderr }: Io): boolean {
  return stdin.isTTY === true && stdin.readable && stderr.isTTY === true;
}

/** Anything but "y" or "yes" is a no, and so is the end of the input. */
export async function ask({ stdin, stderr }: Io, question: string, signal: AbortSignal): Promise<boolean> {
  if (signal.aborted) throw aborted(signal);
  stderr.write(`${printableLines(question)} [y/N] `);
  // The terminal itself edits the line, and so Ctrl-C stays a signal.
  const answers = createInterface({ input: stdin, terminal: false, signal });
  try {
    for await (const answer of answers) return /^y(es)?$/i.test(answer.trim());
  } finally {
    answers.close();
  }
  stderr.write('\n');
  if (signal.aborted) throw aborted(signal);
  return false;
}
