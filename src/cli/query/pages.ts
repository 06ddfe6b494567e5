import type { Page, Paging, WaitOptions } from '../../queries/query-types.js';
import { showEach } from '../output/list.js';
import type { Terminal } from '../output/terminal.js';
import type { Context } from './lookup.js';

const ALL_PAGE = 1_000;

type Read<Item> = (options: WaitOptions & Paging) => Promise<Page<Item>>;
type LayOut<Item> = (items: readonly Item[]) => string;

export async function showFirst<Item>(
  { terminal, first }: Context,
  read: Read<Item>,
  layOut: LayOut<Item>,
): Promise<void> {
  await showPage(terminal, await first(read), layOut);
}

export async function showAll<Item>(
  { terminal, first, signal }: Context,
  read: Read<Item>,
  layOut: LayOut<Item>,
): Promise<void> {
  async function* items(): AsyncGenerator<Item> {
    let page = await first(read);
    for (yield* page.items; page.cursor !== null; yield* page.items) {
      page = await read({ cursor: page.cursor, limit: ALL_PAGE, signal });
    }
  }
  await showEach(terminal, items(), layOut, signal);
}

export async function showPage<Item>(terminal: Terminal, page: Page<Item>, layOut: LayOut<Item>): Promise<void> {
  await terminal.show(page, () => layOut(page.items));
  if (page.cursor !== null) terminal.note(`More follow: add --all, or --cursor=${page.cursor}`);
}
