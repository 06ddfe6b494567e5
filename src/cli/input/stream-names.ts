import { IndexTableError } from '../../errors.js';
import { checkName } from '../../events/names.js';
import { limits } from '../../limits.js';
import type { Io } from '../io.js';
import { InputFile } from './input-file.js';
import { readLines } from './read-lines.js';

/** The different names in a file that has one to a line. */
export async function readStreamNames(file: string, io: Io): Promise<string[]> {
  const [input, names] = [await InputFile.open(file, io), new Set<string>()];
  try {
    for await (const { number, text } of readLines(input.read())) {
      checkStreamName(number, text);
      if (names.add(text).size <= limits.erasedStreams) continue;
      throw new IndexTableError('too-large', `Line ${number}: a file may name at most ${limits.erasedStreams} streams`);
    }
  } finally {
    await input.close();
  }
  return [...names];
}

export function checkStreamName(line: number, name: unknown): void {
  try {
    checkName('stream', name);
  } catch (cause) {
    const { code, message } = cause as IndexTableError;
    throw new IndexTableError(code, `Line ${line}: ${message}`, { cause });
  }
}
