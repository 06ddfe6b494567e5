import type { Projection } from '../../projections/define-projection.js';
import type { TotalsDefinition } from '../../projections/totals/totals-definition.js';
import type { TopOptions, TotalsQueries } from '../../queries/totals-types.js';
import type { Context, Operation } from '../operation.js';
import { choice, described, integer, list, number, object } from '../schemas.js';
import { absent, KeyedRoutes, pageOf } from './keyed-routes.js';
import { limit } from './lookup-parameters.js';

export function totalsOperations(context: Context, projection: Projection, definition: TotalsDefinition): Operation[] {
  const { name, sum } = definition.layout;
  const totals = context.app.query(projection).totals[name] as TotalsQueries;
  const routes = new KeyedRoutes(context, projection, 'totals', definition);
  const { keyed, bounded, paged } = routes.parameters;
  const total = object({ key: {}, count: integer, sum: object(Object.fromEntries(sum.map((path) => [path, number]))) });
  const ranked = {
    ...bounded,
    by: described(choice(...new Set(['count', ...sum])), 'A summed path, or the count of rows'),
    limit: described(limit, '10 by default'),
  };

  const top = routes.lookup(['top', 'the largest groups'], ranked, object({ items: list(total) }), (key, options) =>
    totals.top(key, options as TopOptions),
  );
  return [
    routes.lookup(['list', 'a page of groups'], paged, pageOf(total), (key, options) => totals.list(key, options)),
    routes.lookup(['get', 'the group with a key'], keyed, total, async (key, options) => {
      return (await totals.get(key, options)) ?? absent(`No row has this key in totals "${name}"`);
    }),
    { ...top, required: ['by'] },
    routes.watch(paged, pageOf(total), (key, options) => totals.watch(key, options)),
  ];
}
