import { IndexTableError } from '../errors.js';
import type { RecordedEvent } from '../events/define-events.js';
import { toId } from '../events/names.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import { START } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { readsJoins, tableOf } from '../projections/derived-layout.js';
import { Fold } from '../projections/fold.js';
import { ABSENT, type RowState } from '../projections/row-state.js';
import { aSignal, aText, checkOptions, optionsOf } from '../schemas/check-options.js';
import type { Store } from '../store/store.js';
import { Discards } from '../tables/discards.js';
import { rowEvents } from '../tables/row-events.js';
import type { Fields } from '../values/plain-data.js';
import { callersCopyOf } from './event-reader.js';
import { aLimit, firstPage } from './first-page.js';
import { headSince } from './head-since.js';
import { fromHistoryCursor, toHistoryCursor, type Reached } from './history-cursor.js';
import { jsonFormOf } from './json-form.js';
import { untilStopped } from './until-stopped.js';

/** One event of a row's history. The rows are as handlers see them: read-only, without joins, and `null` if absent. */
export interface HistoryStep<Row = unknown, Event = RecordedEvent> {
  readonly event: Event;
  readonly before: Row | null;
  readonly after: Row | null;
}

export interface HistoryOptions {
  readonly signal?: AbortSignal;
}

export interface HistoryPageOptions extends HistoryOptions {
  /** The default is 100, and the most 10,000. */
  readonly limit?: number;
  /** From the page before. It holds a copy of the row. */
  readonly cursor?: string | null;
}

export const aCursor = aText.nullable().optional().describe('the cursor of the page before');

const expected = {
  history: optionsOf({ signal: aSignal }),
  historyPage: optionsOf({ limit: aLimit, cursor: aCursor, signal: aSignal }),
};

const NOWHERE: Reached = { position: START, row: null, revisions: new Map() };

/** Shows how a row came to be, by folding its events again with this process's code. It reads no row from the store. */
export class RowHistory {
  constructor(
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly closing: AbortSignal,
  ) {}

  async *all(projection: Projection, id: unknown, options: HistoryOptions = {}): AsyncGenerator<HistoryStep> {
    checkOptions('history', options, expected.history, 'invalid-input');
    yield* untilStopped(options.signal, this.closing, (signal) => this.steps(projection, toId(id), NOWHERE, signal));
  }

  async page(
    projection: Projection,
    given: unknown,
    options: HistoryPageOptions = {},
  ): Promise<{ items: HistoryStep[]; cursor: string | null }> {
    checkOptions('historyPage', options, expected.historyPage, 'invalid-input');
    const id = toId(given);
    await this.log.amendments.catchUp();
    const amended = this.log.amendments.revision;
    const start = options.cursor ? fromHistoryCursor(projection, id, amended, options.cursor) : NOWHERE;
    const steps = untilStopped(options.signal, this.closing, (signal) => this.steps(projection, id, start, signal));
    const { items, more } = await firstPage(steps, options.limit, jsonFormOfStep);
    const last = items.at(-1);
    if (!more || !last) return { items, cursor: null };
    const revisions = new Map(start.revisions);
    if (!projection.id) for (const { event } of items) revisions.set(event.stream, event.revision + 1);
    const reached = { position: last.event.position, row: last.after as Fields | null, revisions };
    return { items, cursor: toHistoryCursor(projection, id, amended, reached) };
  }

  private async *steps(
    projection: Projection,
    id: string,
    { position, row, revisions }: Reached,
    signal: AbortSignal,
  ): AsyncGenerator<HistoryStep> {
    const [through, discards] = await Promise.all([
      headSince(this.log, position),
      Discards.load(this.store, projection.name),
    ]);
    const fold = foldOf(projection);
    const resumed = row === undefined ? {} : { after: position, revisions };
    let state: RowState = { ...ABSENT, row: row ?? null };
    for await (const { event } of rowEvents(this.log, projection, [id], { ...resumed, through, signal })) {
      if (discards.has(id, event)) continue;
      const before = state.row;
      state = stepOrPark(fold, state, event, id);
      if (event.position <= position) continue;
      const recorded = callersCopyOf(event, projection.handlers.get(event.type), fold.streamIdOf(event.stream));
      yield { event: recorded, before, after: state.row };
    }
  }
}

export function jsonFormOfStep(step: HistoryStep): HistoryStep {
  return { ...step, event: jsonFormOf(step.event) };
}

/** Like a worker's, it fails for a row that does not fit an index. */
function foldOf(projection: Projection): Fold {
  const { derived, joins, computed, partitions } = projection;
  const tables = derived.filter((each) => !readsJoins(each, joins)).map((each) => tableOf(each, computed, partitions));
  return new Fold(projection, tables, joins);
}

function stepOrPark(fold: Fold, state: RowState, event: LogEvent, id: string): RowState {
  try {
    return fold.step(state, event, id);
  } catch (cause) {
    const { name, onError } = fold.projection;
    if (onError !== 'park' || !(cause instanceof IndexTableError)) throw cause;
    const row = `Row ${JSON.stringify(id)} of projection "${name}"`;
    const message = `${row} is parked here, until the event is discarded or its handler mended. ${cause.message}`;
    throw new IndexTableError('parked', message, { cause, details: { ...cause.details, projection: name, id } });
  }
}
