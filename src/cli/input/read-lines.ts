import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { IndexTableError } from '../../errors.js';
import { limits } from '../../limits.js';

/** Room for the largest event, even with all of it written as \u escapes. */
export const LINE_CHARACTERS = 8 * limits.eventBytes;

const NEWLINE = 0x0a;

export interface Line {
  /** From 1, counting blank lines too. */
  readonly number: number;
  readonly text: string;
}

/** The lines that are not blank, in UTF-8 or as a byte order mark says. Memory is bounded whatever the bytes are. */
export async function* readLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Line> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let [number, text, wasReturn] = [1, '', false];
  const decode = (bytes?: Buffer): string => {
    try {
      return decoder?.decode(bytes, { stream: bytes !== undefined }) ?? '';
    } catch {
      const problem = `not valid ${decoder?.encoding.toUpperCase()}. Save the file as UTF-8`;
      throw new IndexTableError('invalid-input', `Line ${number}: ${problem}`);
    }
  };

  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8', { fatal: true });
    for (const piece of piecesOf(chunk)) {
      for (const part of decode(piece).split(/([\r\n])/)) {
        if (part === '') continue;
        if (part === '\r' || part === '\n') {
          if (text.trim() !== '') yield { number, text: text.trim() };
          if (part === '\r' || !wasReturn) number++;
          text = '';
        } else if ((text += part).length > LINE_CHARACTERS) {
          const problem = `longer than ${LINE_CHARACTERS} characters. Each event needs a line of its own`;
          throw new IndexTableError('too-large', `Line ${number}: ${problem}`);
        }
        wasReturn = part === '\r';
      }
    }
  }
  text = (text + decode()).trim();
  if (text !== '') yield { number, text };
}

/** Decoding about a line at a time lets bad bytes be named by theirs. In UTF-16, a zero completes the newline. */
function* piecesOf(chunk: Buffer): Generator<Buffer> {
  for (let from = 0; from < chunk.length;) {
    const at = chunk.indexOf(NEWLINE, from);
    const to = at < 0 ? chunk.length : at + (chunk[at + 1] === 0 ? 2 : 1);
    yield chunk.subarray(from, to);
    from = to;
  }
}
