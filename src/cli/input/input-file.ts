import { createHash, randomUUID } from 'node:crypto';
import { open, unlink, type FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { IndexTableError } from '../../errors.js';
import type { Io } from '../io.js';

const CHUNK_BYTES = 64 * 1024;

/** Input that is read twice: once to check it, and once to use it. The second time gives the same length. */
export class InputFile {
  private readonly digest = createHash('sha256');
  private bytes = 0;

  private constructor(
    private readonly file: FileHandle,
    /** A pipe, which is copied to a temporary file as it is read. */
    private readonly pipe?: AsyncIterable<Buffer>,
  ) {}

  static async open(path: string, { stdin }: Io): Promise<InputFile> {
    if (path === '-' && stdin.isTTY) throw new IndexTableError('invalid-input', 'Name a file, or pipe one in');
    if (path === '-') return new InputFile(await openSpool(), stdin);
    const file = await open(path);
    return (await file.stat()).isFile()
      ? new InputFile(file)
      : new InputFile(await openSpool(), file.createReadStream());
  }

  async *read(): AsyncGenerator<Buffer> {
    for await (const chunk of this.pipe ?? this.chunks(Infinity)) {
      if (this.pipe) await this.file.appendFile(chunk);
      this.digest.update(chunk);
      this.bytes += chunk.length;
      yield chunk;
    }
  }

  /** Of the bytes that `read` gave. */
  hash(): string {
    return this.digest.copy().digest('hex');
  }

  readAgain(): AsyncIterable<Buffer> {
    return this.chunks(this.bytes);
  }

  close(): Promise<void> {
    return this.file.close();
  }

  // A read stream would close the file when its reader stops early.
  private async *chunks(end: number): AsyncGenerator<Buffer> {
    for (let position = 0; position < end;) {
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - position));
      const { bytesRead } = await this.file.read(buffer, { position });
      if (bytesRead === 0) return;
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }
}

/** A file without a name, which goes with the process however that ends. */
async function openSpool(): Promise<FileHandle> {
  const path = join(tmpdir(), `indextable-${randomUUID()}`);
  const spool = await open(path, 'wx+', 0o600);
  await unlink(path);
  return spool;
}
