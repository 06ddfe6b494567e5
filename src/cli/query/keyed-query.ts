import type { Projection } from '../../projections/define-projection.js';
import type { IndexDefinition } from '../../projections/indexes/index-definition.js';
import type { TotalsDefinition } from '../../projections/totals/totals-definition.js';
import { TextQueryParser, type ParsedQuery } from '../../queries/text-query-parser.js';
import type { Context, Options } from './lookup.js';

/** Refuses bad arguments at once. The function that it gives types what only the store can tell the type of. */
export function keyedQuery(
  projection: Projection,
  definition: IndexDefinition | TotalsDefinition,
  key: string[],
  { from, to, prefix, where, distinct, order, limit, cursor }: Options,
): (context: Context) => ParsedQuery | Promise<ParsedQuery> {
  const parser = new TextQueryParser(projection, definition);
  const asText = { distinct: distinct?.toString(), limit: limit?.toString() };
  const query = parser.parse({ key, from, to, prefix, where, order, cursor, ...asText });
  return ({ app, first }) =>
    query.untyped.length === 0 ? query : first((wait) => parser.complete(query, app.query(projection), wait));
}
