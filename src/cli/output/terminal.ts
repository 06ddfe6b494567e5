import { withoutCredentials } from '../../errors.js';
import type { Io } from '../io.js';
import { jsonLine, printableLines } from './printable.js';

/** The reader of the output has closed the pipe, as `head` does. */
export class OutputClosed extends Error {}

/** Results go to stdout, and all else to stderr. Control characters are escaped. */
export class Terminal {
  constructor(
    readonly io: Io,
    readonly wantsJson: boolean,
  ) {}

  /** One result: a line of JSON for scripts, or lines for people. */
  async show(value: unknown, forPeople: () => string | readonly string[]): Promise<void> {
    const text = this.wantsJson ? jsonLine(value) : `${printableLines([forPeople()].flat().join('\n'))}\n`;
    // The exit code still tells the result, even if nobody reads this.
    await this.write(text).catch((error: unknown) => {
      if (!(error instanceof OutputClosed)) throw error;
    });
  }

  /** Part of a long result, which must already be printable. Resolves once the reader has taken it. */
  write(text: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.io.stdout.write(text, (error?: NodeJS.ErrnoException | null) => {
        if (error) reject(error.code === 'EPIPE' ? new OutputClosed() : error);
        else resolve();
      });
    });
  }

  /** Something that scripts should hear of too, though the command has worked. */
  warn(text: string): void {
    const warning = withoutCredentials(text);
    this.io.stderr.write(this.wantsJson ? jsonLine({ warning }) : `${printableLines(warning)}\n`);
  }

  /** A remark for people. */
  note(text: string): void {
    if (!this.wantsJson) this.io.stderr.write(`${printableLines(text)}\n`);
  }
}
