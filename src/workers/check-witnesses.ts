import { isSameData } from '../data/plain-data.js';
import { hasCode, IndexTableError } from '../errors.js';
import { generationFor } from '../generations/generation.js';
import { unpackEvent, WITNESS_KEYS, type WitnessNote } from '../generations/notes.js';
import { START } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { Fold } from '../projections/fold.js';
import { toRowState } from '../projections/row-state.js';
import type { Runtime } from './runtime.js';

/** Refuses handlers that would go on differently from those that built the tables. */
export async function checkWitnesses({ catalog }: Runtime, projection: Projection): Promise<void> {
  const generation = generationFor(await catalog.read(projection.name), projection);
  if (!generation) return;
  const fold = new Fold(projection, []);
  for (const { value } of await catalog.tablesOf(generation).notes.all(WITNESS_KEYS)) {
    const witness = value as WitnessNote;
    if (agrees(fold, witness)) continue;
    throw new IndexTableError(
      'invalid-definition',
      `Projection "${projection.name}": its handler for ${witness.type} no longer gives the rows that are stored. ` +
        'If it changed, raise "version" to rebuild them. If not, make it pure: no clock, randomness or outside state',
      { details: { projection: projection.name, type: witness.type } },
    );
  }
}

function agrees(fold: Fold, { id, event: packed, before, after }: WitnessNote): boolean {
  const event = unpackEvent(packed);
  try {
    if (!fold.idsOf(event)?.includes(id)) return false;
    return isSameData(fold.step(toRowState({ row: before, position: START }), event, id).row, after);
  } catch (error) {
    // An old event that a stricter schema refuses says nothing about the handler.
    return hasCode(error, 'invalid-event');
  }
}
