import type { DeclaredType, RecordedEvent } from '../events/define-events.js';
import { toId } from '../events/names.js';
import { eventError, readEvent, streamIdOf } from '../events/read-event.js';
import { STREAM_DELETED, type LogEvent } from '../log/event-log.js';
import { Freezer } from '../values/freeze.js';
import { listOf, type Fields } from '../values/plain-data.js';
import { checkRow, type DerivedTable } from './derived-table.js';
import type { Join } from './joins/join.js';
import { parseRow } from './parse-row.js';
import type { RowRules } from './row-rules.js';
import type { RowState } from './row-state.js';

/** A projection's two pure steps: which rows an event is for, and what it makes of each. */
export class Fold {
  private readonly prefixes: readonly string[];
  /** One `Date` serves all events of a commit. That is safe, as a row that stores it is copied. */
  private time = new Date(0);

  constructor(
    readonly projection: RowRules,
    /** The tables that each row must fit, as the handler returns it. */
    readonly derived: readonly DerivedTable[] = [],
    /** Those that the given rows may carry, which handlers must not see. */
    private readonly joins: readonly Join[] = [],
  ) {
    this.prefixes = projection.categories.map((category) => `${category}-`).sort((a, b) => b.length - a.length);
  }

  /** False for an event that the projection ignores. It runs no code of the user's. */
  readonly concerns = ({ type, stream }: LogEvent): boolean =>
    this.takes(type) && this.defaultIdOf(stream) !== undefined;

  /** Nothing, for an event that the projection ignores. Throws where the rows cannot be told. */
  idsOf(event: LogEvent): readonly string[] | undefined {
    const { id, handlers } = this.projection;
    const defaultId = this.takes(event.type) ? this.defaultIdOf(event.stream) : undefined;
    if (defaultId === undefined) return undefined;
    if (!id) return [defaultId];
    const recorded = this.read(event, handlers.get(event.type));
    try {
      const ids = listOf(id(recorded) ?? undefined).map(toId);
      return ids.length > 1 ? [...new Set(ids)] : ids;
    } catch (cause) {
      throw eventError('handler-failed', event, `has no usable id in projection "${this.projection.name}"`, cause);
    }
  }

  /** The row without its joins, or the state itself if the event changes nothing. Throws `invalid-event` or `handler-failed`. */
  step(state: RowState, event: LogEvent, id: string): RowState {
    if (event.position <= state.position) return state;
    const handling = this.projection.handlers.get(event.type);
    const recorded = handling && this.read(event, handling);
    try {
      const own = state.row && this.ownPartOf(state.row);
      const result = handling && recorded ? handling.handle(own, recorded, { id }) : null;
      if (result === own) return state;
      const freezer = new Freezer();
      const row = result === null ? null : this.toRow(result, freezer);
      if (row) this.check(row, freezer.bytes);
      return { row, position: event.position, parked: false, bytes: freezer.bytes };
    } catch (cause) {
      throw eventError('handler-failed', event, `failed in projection "${this.projection.name}"`, cause);
    }
  }

  ownPartOf(row: Fields): Fields {
    for (const join of this.joins) row = join.removeFrom(row);
    return row;
  }

  streamIdOf(stream: string): string {
    return (this.prefixes.length > 0 ? this.defaultIdOf(stream) : undefined) ?? streamIdOf(stream);
  }

  private takes(type: string): boolean {
    return this.projection.handlers.has(type) || (type === STREAM_DELETED && !this.projection.id);
  }

  /** Nothing, for a stream of another category. */
  defaultIdOf(stream: string): string | undefined {
    if (this.prefixes.length === 0) return stream;
    for (const prefix of this.prefixes) if (stream.startsWith(prefix)) return stream.slice(prefix.length);
    return undefined;
  }

  private read(event: LogEvent, declared: DeclaredType | undefined): RecordedEvent {
    if (this.time.getTime() !== event.recordedAt) this.time = new Date(event.recordedAt);
    return readEvent(event, declared, this.streamIdOf(event.stream), this.time);
  }

  /** Most schemas give a new object, which needs no second copy. */
  private toRow(result: object, freezer: Freezer): Fields {
    const row = parseRow(this.projection.row, result);
    return (row === result ? freezer.copy(row) : freezer.adopt(row)) as Fields;
  }

  protected check(row: Fields, bytes: number): void {
    checkRow(this.derived, row, bytes);
    for (const join of this.joins) {
      if (join.removeFrom(row) !== row) throw new TypeError(`the row has a field where join "${join.name}" belongs`);
    }
  }
}
