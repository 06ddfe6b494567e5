import { hasCode, IndexTableError, messageOf } from '../errors.js';
import { storedTypesOf } from '../events/define-events.js';
import { unpackEvent } from '../log/pack-event.js';
import { START } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { Fold } from '../projections/fold.js';
import type { RowRules } from '../projections/row-rules.js';
import { toRowState } from '../projections/row-state.js';
import { isSameData } from '../values/plain-data.js';
import type { Catalog } from './catalog.js';
import { generationFor } from './generation-choice.js';
import type { GenerationTables } from './generation-tables.js';
import { isOfHandler, labelledFields, samplesIn, type HandlerSample, type Sample } from './samples.js';

/** Refuses a definition that would go on differently from the code that built the tables, or lose sight of events. */
export async function checkDefinition(catalog: Catalog, projection: Projection): Promise<void> {
  const entry = await catalog.read(projection.name);
  const own = generationFor(entry, projection);
  if (own) return checkCode(projection, catalog.tablesOf(own));
  for (const earlier of entry.generations.filter(({ state }) => state === 'serving')) {
    const samples = earlier.types ? [] : (await samplesIn(catalog.tablesOf(earlier))).filter(isOfHandler);
    checkTypes(projection, earlier.types ?? samples.map(({ type }) => type));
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

async function checkCode(projection: Projection, tables: GenerationTables): Promise<void> {
  const samples = await samplesIn(tables);
  const of = (join?: string): HandlerSample[] => samples.filter(isOfHandler).filter((sample) => sample.join === join);
  checkHandlers(projection, projection, of());
  for (const { name, from } of projection.joins) checkHandlers(projection, from, of(name));
  checkComputed(projection, tables, samples);
}

function checkComputed({ name, computed }: Projection, tables: GenerationTables, samples: readonly Sample[]): void {
  for (const [label, field] of labelledFields(tables, computed)) {
    const differs = (sample: Sample): boolean =>
      'row' in sample && sample.label === label && !isSameData(field.valueIn(sample.row), sample.value);
    if (!samples.some(differs)) continue;
    const problem = `its computed field "${field.name}" no longer gives the values that are stored`;
    throw new IndexTableError('invalid-definition', `Projection "${name}": ${problem}. ${remedyFor('"version"')}`, {
      details: { projection: name, computed: field.name },
    });
  }
}

function remedyFor(version: string): string {
  return `If it changed, raise ${version} to rebuild them. If not, make it pure: no clock, randomness or outside state`;
}

/** `rules` are the projection's own, or those of one that it joins. */
function checkHandlers(projection: Projection, rules: RowRules, samples: readonly HandlerSample[]): void {
  const fold = new Fold(rules);
  const [handler, version] =
    rules === projection
      ? ['its handler', '"version"']
      : [`the handler of "${rules.name}"`, `the "version" of "${rules.name}"`];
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
      `Projection "${projection.name}": ${handler} for ${type} no longer gives the rows that are stored${failure}. ` +
        remedyFor(version),
      { details: { projection: projection.name, type } },
    );
  }
}
