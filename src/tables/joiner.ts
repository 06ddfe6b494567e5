import { checkRow, rowError, type DerivedTable, type Weight } from '../projections/derived-table.js';
import type { Join } from '../projections/joins/join.js';
import type { RowState } from '../projections/row-state.js';
import { bytesOf } from '../values/freeze.js';
import type { Fields } from '../values/plain-data.js';
import type { Folds } from './generation-fold.js';

/** Gives at least the first `needed` of some rows. */
export type FetchRows = (ids: readonly string[], needed: number) => Promise<Map<string, RowState>>;

export interface Row {
  readonly id: string;
  readonly state: RowState;
}

export interface JoinedRow extends Row {
  /** Of its items in every derived table. */
  readonly weight: Weight;
}

type Copies = Map<string, { readonly copy: Fields | null; readonly bytes: number }>;

/** Puts the copies of every join into rows. Joining again is harmless, as it depends on the rows alone. */
export class Joiner {
  private readonly derived: readonly DerivedTable[];

  /** `sources` reads the other projection of each join, in their order. */
  constructor(
    private readonly folds: Folds,
    private readonly sources: readonly FetchRows[],
  ) {
    this.derived = folds.tables.derived.map(({ derived }) => derived);
  }

  /** Throws `handler-failed` for a row that is past a limit once it is joined. */
  async join(rows: readonly Row[]): Promise<JoinedRow[]> {
    const { joins, name } = this.folds.projection;
    const copies = await Promise.all(joins.map((join, at) => copiesFor(join, rows, this.sources[at] as FetchRows)));
    return rows.map(({ id, state }) => {
      if (!state.row) return { id, state, weight: { items: 0, bytes: 0 } };
      let row = this.folds.own.ownPartOf(state.row);
      let bytes = row === state.row ? state.bytes : bytesOf(row);
      joins.forEach((join, at) => {
        row = join.addTo(row, (sourceId) => {
          const found = copies[at]?.get(sourceId);
          bytes += join.name.length + (found?.bytes ?? 0);
          return found?.copy ?? null;
        });
      });
      try {
        const joined = { row, position: state.position, parked: state.parked, bytes };
        return { id, state: joined, weight: checkRow(this.derived, row, bytes) };
      } catch (cause) {
        throw rowError(name, id, cause);
      }
    });
  }
}

/** The other projection's rows may be large, so only their copies are kept. */
async function copiesFor(join: Join, rows: readonly Row[], fetch: FetchRows): Promise<Copies> {
  const copies: Copies = new Map();
  for (let ids = rows.flatMap(({ state }) => (state.row ? join.idsIn(state.row) : [])); ids.length > 0;) {
    for (const [id, { row }] of await fetch(ids, 1)) {
      const copy = join.copyOf(row);
      copies.set(id, { copy, bytes: bytesOf(copy) });
    }
    ids = ids.filter((id) => !copies.has(id));
  }
  return copies;
}
