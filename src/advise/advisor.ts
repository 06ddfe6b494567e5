import { IndexTableError, messageOf } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { functionsOf } from '../projections/derived-layout.js';
import { defineIndex, type IndexLayout } from '../projections/indexes/index-definition.js';
import { unknownName } from '../schemas/check-options.js';
import type { Catalog } from '../tables/catalog.js';
import type { Advice, AdviseOptions, IndexAdvice, IndexMeasures } from './advice.js';
import { judge } from './judge.js';
import { timeLookup, timeScan } from './measure-reads.js';
import { Contents, measureRows } from './measure-rows.js';
import { WriteSample, type Churn } from './measure-writes.js';
import { nativeAdvice } from './native-advice.js';
import { StoredJoins } from './stored-joins.js';
import { byStrategy, strategyOf } from './strategies.js';

/** Measures indexes on the stored rows and the log. It writes nothing. */
export class Advisor {
  constructor(
    private readonly log: EventLog,
    private readonly catalog: Catalog,
  ) {}

  async advise(projection: Projection, options: AdviseOptions, signal: AbortSignal): Promise<Advice> {
    const layouts = layoutsFor(projection, options);
    const tables = this.catalog.tablesOf(await this.catalog.serving(projection));
    const contents = layouts.map((layout) => new Contents(layout, functionsOf(projection.computed)));
    const { rows, bytes } = await measureRows(tables, contents, signal);
    const scanMs = await timeScan(tables, rows, signal);
    const lookups: IndexMeasures['lookup'][] = [];
    for (const { layout, census } of contents) {
      const typical = census.typical();
      lookups.push(typical ? await timeLookup(tables, layout, typical) : null);
    }
    const writes = new WriteSample(projection, layouts, new StoredJoins(projection.joins, tables));
    const events = await writes.read(this.log, signal);

    const indexes = contents.map(({ layout, census, bytes, arrays }, at): IndexAdvice => {
      const perEvent = (of: keyof Churn): number => writes.total(at, of) / Math.max(events.count, 1);
      const measures: IndexMeasures = {
        index: options.field === undefined ? layout.name : null,
        key: layout.key,
        strategy: strategyOf(layout),
        entries: census.entries,
        distribution: census.distribution(),
        moveShare: perEvent('moves'),
        strategies: byStrategy((strategy) => ({ bytes: bytes[strategy], writesPerEvent: perEvent(strategy) })),
        lookup: lookups[at] ?? null,
      };
      return { ...measures, ...judge(measures, rows, events.count), native: nativeAdvice(projection, layout, arrays) };
    });
    return { projection: projection.name, rows, bytes, scanMs, events, indexes };
  }
}

function layoutsFor(projection: Projection, { index, field }: AdviseOptions): IndexLayout[] {
  const owner = `Projection "${projection.name}"`;
  if (index !== undefined && field !== undefined) {
    throw new IndexTableError('invalid-input', 'Ask for advice on an index or on a field, not on both');
  }
  if (field !== undefined) {
    try {
      return [defineIndex(owner, 'candidate', { key: field }, projection.shape).layout];
    } catch (cause) {
      // A bad candidate is the caller's input, so it must not be reported as a mistake in the app's setup.
      throw new IndexTableError('invalid-input', messageOf(cause), { cause });
    }
  }
  if (index === undefined) return [...projection.indexes.values()].map(({ layout }) => layout);
  const found = projection.indexes.get(index);
  if (!found) throw unknownName(owner, 'index', index, projection.indexes.keys());
  return [found.layout];
}
