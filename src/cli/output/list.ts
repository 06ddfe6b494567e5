import { aborted } from '../../errors.js';
import { jsonLine } from './printable.js';
import type { Terminal } from './terminal.js';

const AT_ONCE = { items: 1_000, characters: 4 * 1024 * 1024 };

/** Any number of items in bounded memory, as JSON Lines or as one table after another. Gives their number. */
export async function showEach<Item>(
  terminal: Terminal,
  items: AsyncIterable<Item>,
  tableOf: (items: readonly Item[]) => string,
  signal: AbortSignal,
): Promise<number> {
  let [waiting, lines, count]: [Item[], string, number] = [[], '', 0];
  const flush = async (): Promise<void> => {
    if (waiting.length === 0) return;
    const text = terminal.wantsJson ? lines : `${tableOf(waiting)}\n`;
    [waiting, lines] = [[], ''];
    await terminal.write(text);
  };
  try {
    for await (const item of items) {
      if (signal.aborted) throw aborted(signal);
      count++;
      lines += jsonLine(item);
      if (waiting.push(item) === AT_ONCE.items || lines.length > AT_ONCE.characters) await flush();
    }
  } catch (error) {
    // What came before a failure often explains it.
    if (!signal.aborted) await flush().catch(() => undefined);
    throw error;
  }
  await flush();
  return count;
}
