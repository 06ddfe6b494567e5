import type { Projection } from '../../projections/define-projection.js';
import type { IndexLayout } from '../../projections/indexes/index-definition.js';
import type { TotalsLayout } from '../../projections/totals/totals-definition.js';
import { partsOf, type KeyPart } from '../../queries/text-query-parser.js';
import type { Reaction } from '../../reactions/define-reaction.js';
import { jsonSchemaOf, type JsonSchema } from '../../schemas/json-schema.js';
import type { Context, Operation } from '../operation.js';
import { anyObject, boolean, integer, list, object } from '../schemas.js';

export interface IndexOutline extends IndexLayout {
  readonly unique: boolean;
  /** The paths of the key, then those of the sort. */
  readonly parts: readonly KeyPart[];
}

export interface TotalsOutline extends TotalsLayout {
  readonly parts: readonly KeyPart[];
}

export interface JoinOutline {
  readonly name: string;
  /** The other projection's name. */
  readonly from: string;
  readonly by: string;
  readonly copy: readonly string[];
}

export interface ProjectionOutline extends Pick<Projection, 'name' | 'version' | 'inline' | 'partitions' | 'onError'> {
  /** With its joins. */
  readonly row: JsonSchema | null;
  readonly joins: readonly JoinOutline[];
  readonly computed: readonly string[];
  readonly indexes: readonly IndexOutline[];
  readonly totals: readonly TotalsOutline[];
}

export interface ReactionOutline extends Pick<
  Reaction,
  'name' | 'categories' | 'commands' | 'start' | 'concurrency' | 'timeout' | 'attempts'
> {
  /** Those that it handles, by their names in the log. */
  readonly types: readonly string[];
}

export interface CommandOutline {
  readonly name: string;
  readonly aggregate: string;
  readonly input: JsonSchema | null;
}

/** The app's definition, as data. */
export interface Definitions {
  readonly admin: boolean;
  readonly commands: readonly CommandOutline[];
  readonly projections: readonly ProjectionOutline[];
  readonly reactions: readonly ReactionOutline[];
}

/** What the console reads, besides the status. */
export function definitionOperations({ app, admin, metrics }: Context): Operation[] {
  const commands = app.definition.aggregates.flatMap(({ name: aggregate, commands }) =>
    commands.map(({ name, input }) => ({ name, aggregate, input: jsonSchemaOf(input, 'input') ?? null })),
  );
  const projections = app.definition.projections.map(outlineOf);
  const reactions = app.definition.reactions.map(outlineOfReaction);
  const definitions: Definitions = { admin, commands, projections, reactions };
  return [
    {
      id: 'definitions',
      method: 'GET',
      path: '/definitions',
      summary: 'The commands, the projections with their joins, indexes and totals, and the reactions',
      answer: object({
        admin: boolean,
        commands: list(anyObject),
        projections: list(anyObject),
        reactions: list(anyObject),
      }),
      handle: () => definitions,
    },
    {
      id: 'throughput',
      method: 'GET',
      path: '/throughput',
      summary: 'The events that this process has projected so far, by projection',
      answer: { type: 'object', additionalProperties: integer },
      handle: () => metrics.eventsProjected(),
    },
  ];
}

function outlineOfReaction(reaction: Reaction): ReactionOutline {
  const { name, categories, handlers, commands, start, concurrency, timeout, attempts } = reaction;
  return { name, categories, types: [...handlers.keys()], commands, start, concurrency, timeout, attempts };
}

function outlineOf(projection: Projection): ProjectionOutline {
  const { name, version, inline, partitions, onError, shape } = projection;
  const joins = projection.joins.map(({ name, from, by, copy }) => ({ name, from: from.name, by, copy }));
  const indexes = [...projection.indexes.values()].map((index) => {
    return { ...index.layout, unique: index.unique, parts: partsOf(projection, index) };
  });
  const totals = [...projection.totals.values()].map((each) => ({ ...each.layout, parts: partsOf(projection, each) }));
  const row = shape.schema ?? null;
  return { name, version, inline, partitions, onError, row, joins, computed: shape.computed, indexes, totals };
}
