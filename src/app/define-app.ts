import { z } from 'zod';
import type { Aggregate } from '../commands/define-aggregate.js';
import { IndexTableError } from '../errors.js';
import { withJoined } from '../events/readers-of.js';
import type { Projection } from '../projections/define-projection.js';
import type { RowRules } from '../projections/row-rules.js';
import { checkDistinct, checkOptions, namesOf, optionsOf } from '../schemas/check-options.js';
import { isNearMiss } from '../text/near-miss.js';
import { isRecord } from '../values/plain-data.js';

/** A checked definition. Its type parameters only carry types to `createApp`. */
export interface AppDefinition<Commands = unknown, Services = unknown> {
  readonly aggregates: readonly Aggregate[];
  readonly projections: readonly Projection[];
  readonly '~types'?: { readonly commands: Commands; readonly services: Services };
}

/** One type parameter of every aggregate, intersected. */
type Merged<Aggregates, Part extends 'commands' | 'services'> = (
  Aggregates extends Aggregate ? (part: NonNullable<Aggregates['~types']>[Part]) => void : never
) extends (part: infer All) => void
  ? All
  : never;

function aListFrom(maker: string, field: string): z.ZodType {
  const made = z.custom((value) => isRecord(value) && field in value);
  return z.array(made).optional().describe(`a list of what ${maker} gives`);
}

const expected = optionsOf({
  aggregates: aListFrom('defineAggregate', 'commands'),
  projections: aListFrom('defineProjection', 'fingerprint'),
});

/** Gathers aggregates and projections. Without aggregates, the app projects a log that other programs write. */
export function defineApp<Aggregates extends Aggregate = never>(options: {
  readonly aggregates?: readonly Aggregates[];
  readonly projections?: readonly Projection[];
}): AppDefinition<Merged<Aggregates, 'commands'>, Merged<Aggregates, 'services'>> {
  checkOptions('The app', options, expected);
  const { aggregates = [], projections = [] } = options;
  checkDistinct('The app', 'aggregate', namesOf(aggregates));
  checkDistinct('The app', 'command', namesOf(aggregates.flatMap(({ commands }) => commands)));
  checkDistinct('The app', 'projection', namesOf(projections));
  for (const rules of withJoined<RowRules>(projections)) checkCategories(rules, aggregates);
  return { aggregates, projections };
}

/** A category may name streams that no aggregate writes, so only a near miss of an aggregate's name is refused. */
function checkCategories({ name, categories, handlers }: RowRules, aggregates: readonly Aggregate[]): void {
  const types = [...handlers.keys()];
  const isMeantBy = (category: string, aggregate: Aggregate): boolean =>
    types.some((type) => aggregate.handlers.has(type))
      ? isNearMiss(category, aggregate.name, 2)
      : types.some((type) => Object.hasOwn(aggregate.events, type)) &&
        isNearMiss(category.replace(/s$/, ' '), aggregate.name.replace(/s$/, ''), 0);
  for (const category of categories.filter((each) => !aggregates.some((aggregate) => aggregate.name === each))) {
    const meant = aggregates.find(
      (aggregate) => !categories.includes(aggregate.name) && isMeantBy(category, aggregate),
    );
    if (!meant) continue;
    throw new IndexTableError(
      'invalid-definition',
      `Projection "${name}": no aggregate writes the category "${category}". Did you mean "${meant.name}"? ` +
        'If there are streams of both, list both',
    );
  }
}
