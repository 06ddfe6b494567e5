import { IndexTableError } from '../../errors.js';
import type { Projection } from '../../projections/define-projection.js';
import type { IndexQueries, Page, QueryOptions } from '../../queries/query-types.js';
import { parseTextQuery } from '../../queries/text-query.js';
import { counted } from '../../text/wording.js';
import { idLines, keyTable, rowTable } from '../output/answers.js';
import { showEach } from '../output/list.js';
import type { Terminal } from '../output/terminal.js';
import type { Context, Lookup, Options } from './lookup.js';

const ALL_PAGE = 1_000;

export function indexLookup(projection: Projection, name: string, texts: string[], options: Options): Lookup {
  if (options.id !== undefined) throw new IndexTableError('invalid-input', '--id takes no index');
  const { from, to, prefix, order, cursor, all } = options;
  const { key, options: parsed } = parseTextQuery(projection, name, { key: texts, from, to, prefix, order, cursor });
  const given = options.limit === undefined ? parsed : { ...parsed, limit: options.limit };

  return async (context) => {
    const { terminal, app, first } = context;
    const index = app.query(projection).index[name] as IndexQueries;
    if (options.count) {
      const count = await first((wait) => index.count(key, { ...given, ...wait }));
      return terminal.show({ count }, () => String(count));
    }
    if (options.explain) {
      const page = await first((wait) => index.explain(key, { ...given, ...wait }));
      const read = `${counted(page.entriesRead, 'entry', 'entries')} and ${counted(page.rowsRead, 'row')}`;
      return showPage(terminal, page, (items) => `${rowTable(items)}\n\n${counted(page.hops, 'hop')}: read ${read}.`);
    }
    const show = all ? showAll : showFirst;
    if (options.ids) return show(context, (more) => index.ids(key, { ...given, ...more }), idLines);
    if (options.keys) return show(context, (more) => index.keys(key, { ...given, ...more }), keyTable);
    return show(context, (more) => index.list(key, { ...given, ...more }), rowTable);
  };
}

type Read<Item> = (options: QueryOptions) => Promise<Page<Item>>;
type LayOut<Item> = (items: readonly Item[]) => string;

async function showFirst<Item>({ terminal, first }: Context, read: Read<Item>, layOut: LayOut<Item>): Promise<void> {
  await showPage(terminal, await first(read), layOut);
}

async function showAll<Item>(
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

async function showPage<Item>(terminal: Terminal, page: Page<Item>, layOut: LayOut<Item>): Promise<void> {
  await terminal.show(page, () => layOut(page.items));
  if (page.cursor !== null) terminal.note(`More follow: add --all, or --cursor=${page.cursor}`);
}
