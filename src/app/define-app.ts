import type { Aggregate, Merged } from '../commands/define-aggregate.js';
import { IndexTableError } from '../errors.js';
import { withJoined } from '../events/readers-of.js';
import type { Projection } from '../projections/define-projection.js';
import type { RowRules } from '../projections/row-rules.js';
import type { Reaction } from '../reactions/define-reaction.js';
import { aListFrom, checkDistinct, checkOptions, namesOf, optionsOf } from '../schemas/check-options.js';
import { isNearMiss } from '../text/near-miss.js';

/** A checked definition. Its type parameters only carry types to `createApp`. */
export interface AppDefinition<Commands = unknown, Services = unknown> {
  readonly aggregates: readonly Aggregate[];
  readonly projections: readonly Projection[];
  readonly reactions: readonly Reaction[];
  readonly '~types'?: { readonly commands: Commands; readonly services: Services };
}

const expected = optionsOf({
  aggregates: aListFrom('defineAggregate', 'rules'),
  projections: aListFrom('defineProjection', 'fingerprint'),
  reactions: aListFrom('defineReaction', 'subjects'),
});

/** Gathers an app's definitions. Without aggregates, it follows a log that other programs write. */
export function defineApp<Aggregates extends Aggregate = never, Reactions extends Reaction = never>(options: {
  readonly aggregates?: readonly Aggregates[];
  readonly projections?: readonly Projection[];
  readonly reactions?: readonly Reactions[];
}): AppDefinition<Merged<Aggregates, 'commands'>, Merged<Aggregates | Reactions, 'services'>> {
  checkOptions('The app', options, expected);
  const { aggregates = [], projections = [], reactions = [] } = options;
  checkDistinct('The app', 'aggregate', namesOf(aggregates));
  const commands = aggregates.flatMap((aggregate) => namesOf(aggregate.commands));
  checkDistinct('The app', 'command', commands);
  checkDistinct('The app', 'projection', namesOf(projections));
  for (const rules of withJoined<RowRules>(projections)) checkCategories('Projection', rules, aggregates);
  checkDistinct('The app', 'projection or reaction', namesOf([...projections, ...reactions]));
  for (const reaction of reactions) {
    checkCategories('Reaction', reaction, aggregates);
    const stranger = reaction.commands.find((name) => !commands.includes(name));
    if (stranger === undefined) continue;
    const problem = `it may send ${stranger}, but that command's aggregate is not among the app's`;
    throw new IndexTableError('invalid-definition', `Reaction "${reaction.name}": ${problem}`);
  }
  return { aggregates, projections, reactions };
}

/** A category may name streams that no aggregate writes, so only a near miss of an aggregate's name is refused. */
function checkCategories(
  kind: string,
  { name, categories, handlers }: RowRules | Reaction,
  aggregates: readonly Aggregate[],
): void {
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
      `${kind} "${name}": no aggregate writes the category "${category}". Did you mean "${meant.name}"? ` +
        'If there are streams of both, list both',
    );
  }
}
