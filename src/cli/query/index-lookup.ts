import type { Projection } from '../../projections/define-projection.js';
import type { IndexDefinition } from '../../projections/indexes/index-definition.js';
import type { IndexQueries } from '../../queries/query-types.js';
import { counted } from '../../text/wording.js';
import { idLines, keyTable, rowTable } from '../output/answers.js';
import { keyedQuery } from './keyed-query.js';
import type { Lookup, Options } from './lookup.js';
import { showAll, showFirst, showPage } from './pages.js';

export function indexLookup(
  projection: Projection,
  definition: IndexDefinition,
  texts: string[],
  options: Options,
): Lookup {
  const typed = keyedQuery(projection, definition, texts, options);

  return async (context) => {
    const { terminal, app, first } = context;
    const { key, options: given } = await typed(context);
    const index = app.query(projection).index[definition.layout.name] as IndexQueries;
    if (options.count) {
      const count = await first((wait) => index.count(key, { ...given, ...wait }));
      return terminal.show({ count }, () => String(count));
    }
    if (options.explain) {
      const page = await first((wait) => index.explain(key, { ...given, ...wait }));
      const read = `${counted(page.entriesRead, 'entry', 'entries')} and ${counted(page.rowsRead, 'row')}`;
      return showPage(terminal, page, (items) => `${rowTable(items)}\n\n${counted(page.hops, 'hop')}: read ${read}.`);
    }
    const show = options.all ? showAll : showFirst;
    if (options.ids) return show(context, (more) => index.ids(key, { ...given, ...more }), idLines);
    if (options.keys) return show(context, (more) => index.keys(key, { ...given, ...more }), keyTable);
    return show(context, (more) => index.list(key, { ...given, ...more }), rowTable);
  };
}
