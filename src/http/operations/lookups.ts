import type { FastifyReply } from 'fastify';
import { IndexTableError } from '../../errors.js';
import type { Projection } from '../../projections/define-projection.js';
import type { IndexDefinition, IndexLayout } from '../../projections/indexes/index-definition.js';
import type { QueryOptions, UniqueIndexQueries } from '../../queries/query-types.js';
import { parseTextQuery, parseTextWait, partsOf, type TextQuery } from '../../queries/text-query.js';
import type { JsonSchema } from '../../schemas/json-schema.js';
import type { Scalar } from '../../values/plain-data.js';
import { eventStream } from '../event-stream.js';
import type { Context, Operation, Parameters } from '../operation.js';
import { anyObject, integer, list, object, orNull, text } from '../schemas.js';
import { boundedWait, indexParameters, waiting } from './lookup-parameters.js';

export function lookupOperations(context: Context, projection: Projection): Operation[] {
  const { name } = projection;
  const table = context.app.query(projection);
  const row = context.schemas.adopt(`${name}Row`, projection.row, 'output');
  const get = async (id: string | undefined, query: TextQuery, reply: FastifyReply): Promise<unknown> => {
    if (id === undefined) throw new IndexTableError('invalid-input', 'The parameter "id" is missing');
    const found = await table.get(id, boundedWait(parseTextWait(query), reply));
    return found ?? absent(`Projection "${name}" has no row ${JSON.stringify(id)}`);
  };
  const byId = { method: 'GET', answer: object({ id: text, row }) } as const;
  return [
    {
      ...byId,
      id: `${name}.get`,
      path: `/projections/${name}/rows/{id}`,
      summary: `One row of ${name}`,
      query: waiting,
      handle: ({ params, query }, reply) => get((params as { '*': string })['*'], query as TextQuery, reply),
    },
    {
      ...byId,
      id: `${name}.getByParameter`,
      path: `/projections/${name}/rows`,
      summary: `One row of ${name}, also for an id that a path cannot hold, such as ".."`,
      query: { id: text, ...waiting },
      handle: ({ query }, reply) => get((query as { id?: string }).id, query as TextQuery, reply),
    },
    ...[...projection.indexes.values()].flatMap((index) => indexOperations(context, projection, index, row)),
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
  const { keyed, bounded, paged } = indexParameters(partsOf(projection, index));
  const whole = context.schemas.named[`${projection.name}Row`] ?? {};
  const found = object({ id: text, row: typeof index.layout.copy === 'string' ? row : copied(whole, index.layout) });
  const pageOf = (item: JsonSchema, more = {}): JsonSchema =>
    object({ items: list(item), cursor: orNull(text), ...more });

  const lookup = (
    [verb, summary]: [string, string],
    query: Parameters,
    answer: JsonSchema,
    run: (key: Scalar[], options: QueryOptions, reply: FastifyReply) => unknown,
  ): Operation => ({
    id: `${projection.name}.${name}.${verb}`,
    method: 'GET',
    path: `/projections/${projection.name}/indexes/${name}${verb === 'list' ? '' : `/${verb}`}`,
    summary: `${projection.name}, ${name}: ${summary}`,
    query,
    answer,
    handle(request, reply) {
      const { key, options } = parseTextQuery(projection, name, request.query as TextQuery);
      return run(key, boundedWait(options, reply), reply);
    },
  });

  const work = { hops: integer, entriesRead: integer, rowsRead: integer };
  const get = lookup(['get', 'the one row with a key'], keyed, found, async (key, options) => {
    return (await lookups.get(key, options)) ?? absent(`No row has this key in index "${name}"`);
  });
  const watch = lookup(
    ['watch', 'a page, and again whenever it changes'],
    paged,
    pageOf(found),
    (key, options, reply) => eventStream(lookups.watch(key, options), reply, context),
  );
  return [
    lookup(['list', 'a page of rows'], paged, pageOf(found), (key, options) => lookups.list(key, options)),
    lookup(['ids', 'a page of ids'], paged, pageOf(text), (key, options) => lookups.ids(key, options)),
    lookup(['count', 'the number of entries'], bounded, object({ count: integer }), async (key, options) => {
      return { count: await lookups.count(key, options) };
    }),
    lookup(['keys', 'a page of distinct keys'], paged, pageOf(object({ key: {}, count: integer })), (key, options) =>
      lookups.keys(key, options),
    ),
    lookup(['explain', 'a page of rows, with the work that it took'], paged, pageOf(found, work), (key, options) =>
      lookups.explain(key, options),
    ),
    { ...watch, mediaType: 'text/event-stream' },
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

function absent(message: string): never {
  throw new IndexTableError('not-found', message);
}
