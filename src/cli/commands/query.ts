import type { App } from '../../app/app.js';
import { unknownName } from '../../data/check-options.js';
import { counted } from '../../data/wording.js';
import { IndexTableError } from '../../errors.js';
import type { Projection } from '../../projections/define-projection.js';
import type { Found, IndexQueries, Page, QueryOptions, WaitOptions } from '../../queries/query-types.js';
import { parseTextQuery } from '../../queries/text-query.js';
import { EXIT, type ExitCode } from '../exit-codes.js';
import { loadConfig } from '../load-config.js';
import type { CommonOptions } from '../options.js';
import { idLines, keyTable, rowTable, wholeRow } from '../output/answers.js';
import { showEach } from '../output/list.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';
import { whenCaughtUp } from './catch-up.js';

const INDEX_OPTIONS = ['ids', 'count', 'keys', 'explain', 'from', 'to', 'prefix', 'order', 'cursor'] as const;
const DEFAULT_LIMIT = 100;
const ALL_PAGE = 1_000;

type Options = CommonOptions &
  Readonly<Partial<Record<'ids' | 'count' | 'keys' | 'explain' | 'all' | 'stale', boolean>>> &
  Readonly<Partial<Record<'id' | 'from' | 'to' | 'prefix' | 'order' | 'cursor' | 'waitFor', string>>> &
  Readonly<Partial<Record<'limit' | 'timeout', number>>>;

interface Context {
  readonly terminal: Terminal;
  readonly app: App;
  readonly signal: AbortSignal;
  /** Makes the first read, which waits. */
  readonly first: <Answer>(ask: (wait: WaitOptions) => Promise<Answer>) => Promise<Answer>;
}

type Lookup = (context: Context) => Promise<ExitCode | void>;

export async function query(
  terminal: Terminal,
  name: string,
  index: string | undefined,
  key: string[],
  options: Options,
): Promise<ExitCode | void> {
  const { definition, services } = await loadConfig(options.config);
  const projection = definition.projections.find((each) => each.name === name);
  if (!projection)
    throw unknownName(
      'The app',
      'projection',
      name,
      definition.projections.map((each) => each.name),
    );
  const lookup = index === undefined ? tableLookup(projection, options) : indexLookup(projection, index, key, options);
  const { stale, waitFor, timeout } = options;
  return withApp(
    terminal,
    options,
    (app, signal) => {
      const first: Context['first'] = (ask) =>
        stale ? ask({ timeout, signal }) : whenCaughtUp(terminal, app, { waitFor, timeout, signal }, ask);
      return lookup({ terminal, app, signal, first });
    },
    { config: { definition: { aggregates: [], projections: [projection] }, services }, workers: !stale && 'standby' },
  );
}

function tableLookup(projection: Projection, options: Options): Lookup {
  const { id, all, limit = DEFAULT_LIMIT } = options;
  const misplaced = INDEX_OPTIONS.find((name) => options[name] !== undefined);
  if (misplaced) {
    const known = [...projection.indexes.keys()].join(', ') || 'none';
    throw new IndexTableError('invalid-input', `--${misplaced} needs an index (known: ${known})`);
  }
  return async ({ terminal, app, signal, first }) => {
    const table = app.query(projection);
    if (id !== undefined) {
      const found = await first((wait) => table.get(id, wait));
      await terminal.show(found ?? null, () => (found ? wholeRow(found) : `No row has the id ${JSON.stringify(id)}.`));
      return found ? EXIT.ok : EXIT.no;
    }
    await first((wait) => table.scan(wait)[Symbol.asyncIterator]().next());
    if (all) return void (await showEach(terminal, table.scan({ signal }), rowTable, signal));
    const items: Found<unknown>[] = [];
    for await (const found of table.scan({ signal })) if (items.push(found) > limit) break;
    const more = items.splice(limit).length > 0;
    await terminal.show({ items, more }, () => rowTable(items));
    if (more) terminal.note('More follow: add --all.');
  };
}

function indexLookup(projection: Projection, name: string, texts: string[], options: Options): Lookup {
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
