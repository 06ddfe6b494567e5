import type { Checkpoints } from '../consumers/checkpoints.js';
import type { RowHistory } from '../history/row-history.js';
import type { EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { findNamed } from '../schemas/check-options.js';
import type { Catalog } from '../tables/catalog.js';
import type { Demand } from './demand.js';
import { GenerationPicker } from './generation-picker.js';
import { TableLookups } from './table-lookups.js';
import type { TableQueries } from './table-types.js';
import type { Watcher } from './watcher.js';

/** The queries on each projection. */
export class Queries {
  private readonly tables = new Map<Projection, TableLookups>();

  constructor(
    private readonly definition: { readonly projections: readonly Projection[] },
    log: EventLog,
    catalog: Catalog,
    checkpoints: Checkpoints,
    watcher: Watcher,
    history: RowHistory,
    demand: Demand,
  ) {
    for (const projection of definition.projections) {
      const picker = new GenerationPicker(projection, log, catalog, checkpoints, demand);
      this.tables.set(projection, new TableLookups(projection, picker, watcher, history));
    }
  }

  readonly of = <Row, Indexes, Totals, Computed, Own, Event>(
    projection: Projection<Row, Indexes, Totals, Computed, Own, Event> | string,
  ): TableQueries<Row, Indexes, Totals, Computed, Own, Event> => {
    const own = findNamed('The app', 'projection', this.definition.projections, projection);
    return this.tables.get(own) as unknown as TableQueries<Row, Indexes, Totals, Computed, Own, Event>;
  };
}
