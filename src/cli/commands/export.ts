import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { rename, rm, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { aborted, IndexTableError } from '../../errors.js';
import { counted } from '../../text/wording.js';
import type { LeftOut } from '../../transfer/exporter.js';
import { ERASURE } from '../../transfer/portable-event.js';
import type { CommonOptions } from '../options.js';
import { jsonLine } from '../output/printable.js';
import { withProgress } from '../output/progress.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

const CHUNK_CHARACTERS = 64 * 1024;

export async function exportEvents(
  terminal: Terminal,
  file: string,
  options: CommonOptions & { readonly force?: boolean },
): Promise<void> {
  let [count, erasures] = [0, 0];
  const leftOut = await withApp(terminal, options, async (app, signal) => {
    const events = app.export();
    async function* chunks(onChunk?: () => void): AsyncGenerator<string> {
      let text = '';
      for await (const event of events) {
        if (event.type === ERASURE) erasures++;
        else count++;
        if ((text += jsonLine(event)).length < CHUNK_CHARACTERS) continue;
        if (signal.aborted) throw aborted(signal);
        yield text;
        onChunk?.();
        text = '';
      }
      yield text;
    }
    if (file === '-') for await (const text of chunks()) await terminal.write(text);
    else {
      await withProgress(terminal, (report) => {
        const reported = chunks(() => report({ label: 'Exporting', done: count }));
        return writeWhole(file, reported, options.force);
      });
    }
    return events.leftOut;
  });
  const omissions = omissionsOf(leftOut);
  if (file === '-') return omissions.forEach((line) => terminal.warn(line));
  await terminal.show({ count, ...(erasures > 0 && { erasures }), file, leftOut }, () => [
    `Exported ${counted(count, 'event')} to ${file}.`,
    ...(erasures > 0 ? [`It also names ${counted(erasures, 'erased stream')}, which an import erases.`] : []),
    ...omissions,
  ]);
}

function omissionsOf({ deleted, binary, keys }: LeftOut): string[] {
  const parts = [
    deleted > 0 && `${counted(deleted, 'event')} of deleted streams`,
    binary > 0 && `${counted(binary, 'event')} with binary data`,
    keys > 0 && `${counted(keys, 'idempotency key')} with no event to move with`,
  ].filter(Boolean);
  return parts.length > 0 ? [`Left out: ${parts.join(', ')}.`] : [];
}

/** A file appears only once it is complete, so that half an export never passes for a backup. */
async function writeWhole(file: string, chunks: AsyncIterable<string>, mayReplace = false): Promise<void> {
  const existing = await stat(file).catch(() => undefined);
  if (existing && !existing.isFile()) return pipeline(chunks, createWriteStream(file));
  if (existing && !mayReplace) throw new IndexTableError('invalid-input', `${file} exists. Add --force to replace it`);
  const partial = `${file}.${randomUUID().slice(0, 8)}.partial`;
  try {
    await pipeline(chunks, createWriteStream(partial, { flush: true, mode: existing?.mode }));
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
}
