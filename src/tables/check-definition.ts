import { hasCode, IndexTableError, messageOf } from '../errors.js';
import { storedTypesOf } from '../events/define-events.js';
import { unpackEvent } from '../log/pack-event.js';
import { START } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { Fold } from '../projections/fold.js';
import { toRowState } from '../projections/row-state.js';
import { isSameData } from '../values/plain-data.js';
import type { Catalog } from './catalog.js';
import { generationFor } from './generation.js';
import type { Sample } from './generation-tables.js';

/** Refuses a definition that would go on differently from the code that built the tables, or lose sight of events. */
export async function checkDefinition(catalog: Catalog, projection: Projection): Promise<void> {
  const entry = await catalog.read(projection.name);
  const own = generationFor(entry, projection);
  if (own) return checkHandlers(projection, await catalog.tablesOf(own).samples());
  for (const earlier of entry.generations.filter(({ state }) => state === 'serving')) {
    checkTypes(projection, earlier.types ?? (await catalog.tablesOf(earlier).samples()).map(({ type }) => type));
  }
}

function checkTypes({ name, events }: Projection, handledBefore: readonly string[]): void {
  const type = handledBefore.find((each) => !storedTypesOf(events).has(each));
  if (type === undefined) return;
  throw new IndexTableError(
    'invalid-definition',
    `Projection "${name}" used to handle ${type}, which the log may hold but the code no longer knows. ` +
      'Declare it in defineEvents, or list it there under "renamed" or "ignored"',
    { details: { projection: name, type } },
  );
}

function checkHandlers(projection: Projection, samples: readonly Sample[]): void {
  const fold = new Fold(projection);
  for (const { id, type, event: packed, before, after } of samples) {
    const event = unpackEvent(packed);
    let failure = '';
    try {
      const state = toRowState({ row: before, position: START });
      if (fold.idsOf(event)?.includes(id) && isSameData(fold.step(state, event, id).row, after)) continue;
    } catch (error) {
      // An old event that a stricter schema refuses says nothing about the handler.
      if (hasCode(error, 'invalid-event')) continue;
      failure = ` (${messageOf(error)})`;
    }
    throw new IndexTableError(
      'invalid-definition',
      `Projection "${projection.name}": its handler for ${type} no longer gives the rows that are stored${failure}. ` +
        'If it changed, raise "version" to rebuild them. If not, make it pure: no clock, randomness or outside state',
      { details: { projection: projection.name, type } },
    );
  }
}
