import { storedTypesOf, type DeclaredType, type EventSchemas } from './define-events.js';

interface Folder {
  readonly categories: readonly string[];
  readonly events: EventSchemas;
}

export interface Readers {
  readonly aggregates: readonly { readonly name: string; readonly events: EventSchemas }[];
  readonly projections: readonly (Folder & { readonly joins: readonly { readonly from: Folder }[] })[];
  readonly reactions: readonly Folder[];
}

/** The projections and those that they join, which need not be in the app. */
export function withJoined<Rules>(
  projections: readonly (Rules & { readonly joins: readonly { readonly from: Rules }[] })[],
): Rules[] {
  return projections.flatMap((each): Rules[] => [each, ...each.joins.map(({ from }) => from)]);
}

/** The event schemas of everything that reads a stream, its aggregate's first. */
export function readersOf({ aggregates, projections, reactions }: Readers, stream: string): EventSchemas[] {
  const isIn = (category: string): boolean => stream.startsWith(category) && stream[category.length] === '-';
  const readers = new Set<EventSchemas>();
  for (const { name, events } of aggregates) if (isIn(name)) readers.add(events);
  const consider = ({ categories, events }: Folder): void => {
    if (categories.length === 0 || categories.some(isIn)) readers.add(events);
  };
  for (const projection of projections) {
    consider(projection);
    for (const { from } of projection.joins) consider(from);
  }
  reactions.forEach(consider);
  return [...readers];
}

/** A type in the log, as each of these readers that reads it has it. */
export function declarationsOf(readers: readonly EventSchemas[], name: string): DeclaredType[] {
  return readers.map((events) => storedTypesOf(events).get(name)).filter((type) => typeof type === 'object');
}
