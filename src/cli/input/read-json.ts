import { IndexTableError } from '../../errors.js';
import { parseJson } from '../../values/parse-json.js';
import type { Io } from '../io.js';
import { LINE_CHARACTERS, readLines } from './read-lines.js';

/** An argument that is JSON, or - to read that from a pipe. */
export async function readJson(label: string, argument: string, { stdin }: Io): Promise<unknown> {
  if (argument !== '-') return parseJson(label, argument);
  let all = '';
  for await (const { text } of readLines(stdin)) {
    if ((all += `${text}\n`).length > LINE_CHARACTERS) {
      throw new IndexTableError('too-large', `${label} is longer than ${LINE_CHARACTERS} characters`);
    }
  }
  return parseJson(label, all);
}
