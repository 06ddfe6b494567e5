import type { Projection } from '../../projections/define-projection.js';
import type { IndexDefinition, IndexLayout } from '../../projections/indexes/index-definition.js';
import type { UniqueIndexQueries } from '../../queries/query-types.js';
import { parseTextWait } from '../../queries/text-query.js';
import type { JsonSchema } from '../../schemas/json-schema.js';
import type { Call, Context, Operation, Subject } from '../operation.js';
import { anyObject, integer, object, text } from '../schemas.js';
import { absent, KeyedRoutes, pageOf } from './keyed-routes.js';
import { boundedWait, filtering, waiting } from './lookup-parameters.js';
import { totalsOperations } from './totals.js';

export function lookupOperations(context: Context, projection: Projection): Operation[] {
  const { name } = projection;
  const table = context.app.query(projection);
  const row = context.schemas.adoptJson(`${name}Row`, projection.shape.schema);
  const idOf = (call: Call): string => call.id ?? (call.query.id as string);
  const handle = async (call: Call): Promise<unknown> => {
    const id = idOf(call);
    const found = await table.get(id, boundedWait(parseTextWait(call.query), call));
    return found ?? absent(`Projection "${name}" has no row ${JSON.stringify(id)}`);
  };
  const subjectOf = (call: Call): Subject => ({ id: idOf(call) });
  const byId = { method: 'GET', kind: 'query', answer: object({ id: text, row }), subjectOf, handle } as const;
  return [
    {
      ...byId,
      id: `${name}.get`,
      path: `/projections/${name}/rows/{id}`,
      summary: `One row of ${name}`,
      query: waiting,
    },
    {
      ...byId,
      id: `${name}.getByParameter`,
      path: `/projections/${name}/rows`,
      summary: `One row of ${name}, also for an id that a path cannot hold, such as ".."`,
      query: { id: text, ...waiting },
      required: ['id'],
    },
    ...[...projection.indexes.values()].flatMap((index) => indexOperations(context, projection, index, row)),
    ...[...projection.totals.values()].flatMap((totals) => totalsOperations(context, projection, totals)),
  ];
}

function indexOperations(
  context: Context,
  projection: Projection,
  index: IndexDefinition,
  row: JsonSchema,
): Operation[] {
  const { name } = index.layout;
  const lookups = context.app.query(projection).index[name] as UniqueIndexQueries;
  const routes = new KeyedRoutes(context, projection, 'indexes', index);
  const { keyed, bounded, paged } = routes.parameters;
  const [filtered, counting] = [
    { ...paged, ...filtering },
    { ...bounded, ...filtering },
  ];
  const whole = context.schemas.named[`${projection.name}Row`] ?? {};
  const found = object({ id: text, row: typeof index.layout.copy === 'string' ? row : copied(whole, index.layout) });
  const explained = pageOf(found, { hops: integer, entriesRead: integer, rowsRead: integer });
  const keys = pageOf(object({ key: {}, count: integer }));

  const get = routes.lookup(['get', 'the one row with a key'], keyed, found, async (key, options) => {
    return (await lookups.get(key, options)) ?? absent(`No row has this key in index "${name}"`);
  });
  return [
    routes.lookup(['list', 'a page of rows'], filtered, pageOf(found), (key, options) => lookups.list(key, options)),
    routes.lookup(['ids', 'a page of ids'], filtered, pageOf(text), (key, options) => lookups.ids(key, options)),
    routes.lookup(['count', 'the number of entries'], counting, object({ count: integer }), async (key, options) => {
      return { count: await lookups.count(key, options) };
    }),
    routes.lookup(['keys', 'a page of distinct keys'], paged, keys, (key, options) => lookups.keys(key, options)),
    routes.lookup(['explain', 'a page of rows, with the work that it took'], filtered, explained, (key, options) =>
      lookups.explain(key, options),
    ),
    routes.watch(filtered, pageOf(found), (key, options) => lookups.watch(key, options)),
    ...(index.unique ? [get] : []),
  ];
}

/** The fields that an index copies: those it names, and the scalar ones of its key and sort. */
function copied({ properties, required = [] }: JsonSchema, { copy, key, sort }: IndexLayout): JsonSchema {
  if (!properties) return anyObject;
  const fields = Object.entries(properties).filter(([field, schema]) => {
    const isArray = [schema, ...(schema.anyOf ?? [])].some(({ type }) => type === 'array');
    return copy.includes(field) || (!isArray && [...key, ...sort].includes(field));
  });
  const present = fields.map(([field]) => field).filter((field) => (required as string[]).includes(field));
  return object(Object.fromEntries(fields), present);
}
