import type { Checkpoints } from '../consumers/checkpoints.js';
import type { RecordedEvent } from '../events/define-events.js';
import { isInternal } from '../events/names.js';
import { readEvent, streamIdOf } from '../events/read-event.js';
import { declarationsOf, readersOf, type Readers } from '../events/readers-of.js';
import type { EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { findNamed } from '../schemas/check-options.js';
import type { Catalog } from '../tables/catalog.js';
import { thaw } from '../values/freeze.js';
import { GenerationPicker } from './generation-picker.js';
import { TableLookups } from './table-lookups.js';
import type { TableQueries } from './table-types.js';
import type { Watcher } from './watcher.js';

/** Everything that reads, and so writes nothing. */
export class Queries {
  private readonly tables = new Map<Projection, TableLookups>();

  constructor(
    private readonly definition: Readers & { readonly projections: readonly Projection[] },
    private readonly log: EventLog,
    catalog: Catalog,
    checkpoints: Checkpoints,
    watcher: Watcher,
  ) {
    for (const projection of definition.projections) {
      const picker = new GenerationPicker(projection, log, catalog, checkpoints);
      this.tables.set(projection, new TableLookups(projection, picker, watcher));
    }
  }

  readonly of = <Row, Indexes, Totals, Computed>(
    projection: Projection<Row, Indexes, Totals, Computed> | string,
  ): TableQueries<Row, Indexes, Totals, Computed> => {
    const own = findNamed('The app', 'projection', this.definition.projections, projection);
    return this.tables.get(own) as unknown as TableQueries<Row, Indexes, Totals, Computed>;
  };

  /** A stream's events. Those of a type that the app knows are checked and upcast; the others are as stored. */
  async *read(stream: string): AsyncGenerator<RecordedEvent> {
    const readers = readersOf(this.definition, stream);
    for await (const events of this.log.readStream(stream)) {
      for (const event of events.filter(({ type }) => !isInternal(type))) {
        const [declared] = declarationsOf(readers, event.type);
        const recorded = readEvent(event, declared, streamIdOf(stream));
        // The log may share its events with the workers, and the caller is free to change these.
        yield { ...recorded, data: declared ? recorded.data : thaw(recorded.data), metadata: thaw(recorded.metadata) };
      }
    }
  }
}
