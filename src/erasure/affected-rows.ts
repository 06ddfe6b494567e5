import { unlessLasting } from '../consumers/failure.js';
import { Amender } from '../log/amendments/amender.js';
import type { Amendment } from '../log/amendments/amendment.js';
import type { EventLog } from '../log/event-log.js';
import { Fold } from '../projections/fold.js';
import type { RowRules } from '../projections/row-rules.js';

export interface AffectedRows {
  /** Those that the amended streams' events are for, or have been for. */
  readonly ids: Set<string>;
  /** Of those, the ids that none of them has any more. */
  readonly lost: Set<string>;
}

export function streamsOfAll(amendments: readonly Pick<Amendment, 'streams'>[]): string[] {
  return [...new Set(amendments.flatMap(({ streams }) => streams))];
}

export function streamsReadBy({ categories }: RowRules, streams: readonly string[]): string[] {
  return streams.filter(
    (stream) => categories.length === 0 || categories.some((each) => stream.startsWith(`${each}-`)),
  );
}

/** An `id` function needs the events as they were, so this must run before the log is purged. */
export async function affectedRows(
  log: EventLog,
  rules: RowRules,
  amendments: readonly Amendment[],
): Promise<AffectedRows> {
  const [fold, streams] = [new Fold(rules), streamsReadBy(rules, streamsOfAll(amendments))];
  if (!rules.id || streams.length === 0) {
    return { ids: new Set(streams.flatMap((stream) => fold.defaultIdOf(stream) ?? [])), lost: new Set() };
  }
  const [amender, ids, kept] = [new Amender(amendments), new Set<string>(), new Set<string>()];
  for await (const events of log.purger.storedEvents(streams)) {
    for (const event of events) {
      // A worker may have folded it with only some of the redactions.
      const versions = amender.versionsOf(event).map((each) => unlessLasting(() => fold.idsOf(each)) ?? []);
      for (const id of versions.flat()) ids.add(id);
      for (const id of amender.isErased(event.stream) ? [] : (versions.at(-1) ?? [])) kept.add(id);
    }
  }
  return { ids, lost: new Set([...ids].filter((id) => !kept.has(id))) };
}
