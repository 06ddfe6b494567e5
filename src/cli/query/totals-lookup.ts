import type { Projection } from '../../projections/define-projection.js';
import type { TotalsDefinition } from '../../projections/totals/totals-definition.js';
import type { Total, TotalsQueries } from '../../queries/totals-types.js';
import { EXIT } from '../exit-codes.js';
import { totalsTable } from '../output/answers.js';
import { keyedQuery } from './keyed-query.js';
import type { Lookup, Options } from './lookup.js';
import { showAll, showFirst } from './pages.js';

export function totalsLookup(
  projection: Projection,
  definition: TotalsDefinition,
  texts: string[],
  options: Options,
): Lookup {
  const typed = keyedQuery(projection, definition, texts, options);
  const layOut = (items: readonly Total[]): string => totalsTable(definition.layout, items);

  return async (context) => {
    const [{ terminal, app, first }, { top: by }] = [context, options];
    const { key, options: given } = await typed(context);
    const totals = app.query(projection).totals[definition.layout.name] as TotalsQueries;
    if (options.get) {
      const total = await first((wait) => totals.get(key, wait));
      await terminal.show(total ?? null, () => (total ? layOut([total]) : 'No row has this key.'));
      return total ? EXIT.ok : EXIT.no;
    }
    if (by !== undefined) {
      const top = await first((wait) => totals.top(key, { ...given, ...wait, by }));
      return terminal.show(top, () => layOut(top.items));
    }
    return (options.all ? showAll : showFirst)(context, (more) => totals.list(key, { ...given, ...more }), layOut);
  };
}
