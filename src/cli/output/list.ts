import { aborted } from '../../errors.js';
import { jsonLine } from './printable.js';
import type { Terminal } from './terminal.js';

const ITEMS_PER_TABLE = 1_000;

/** Any number of items in bounded memory, as JSON Lines or as one table after another. Gives their number. */
export async function showEach<Item>(
  terminal: Terminal,
  items: AsyncIterable<Item>,
  tableOf: (items: readonly Item[]) => string,
  signal: AbortSignal,
): Promise<number> {
  const waiting: Item[] = [];
  const flush = (): Promise<void> =>
    terminal.write(terminal.wantsJson ? waiting.splice(0).map(jsonLine).join('') : `${tableOf(waiting.splice(0))}\n`);
  let count = 0;
  for await (const item of items) {
    if (signal.aborted) throw aborted(signal);
    count++;
    if (waiting.push(item) === ITEMS_PER_TABLE) await flush();
  }
  if (waiting.length > 0) await flush();
  return count;
}
