import { msSince } from '../async/moment.js';
import { aborted } from '../errors.js';
import type { GenerationTables } from '../generations/generation-tables.js';
import { TRUST_MS } from '../generations/lifetimes.js';
import type { Projection } from '../projections/define-projection.js';
import { Pointer, type Need } from './pointer.js';
import type { WaitOptions } from './query-types.js';
import { Waiter, type QuerySources } from './waiter.js';

/** Runs each query on the tables that can answer it. */
export class Locator {
  private readonly pointer: Pointer;
  private readonly waiter: Waiter;

  constructor(
    private readonly sources: QuerySources,
    private readonly projection: Projection,
  ) {
    this.pointer = new Pointer(sources.catalog, projection);
    this.waiter = new Waiter(sources, projection, this.pointer);
  }

  /** Waits and reads in the same generation. */
  async read<Result>(
    need: Need,
    options: WaitOptions,
    work: (tables: GenerationTables) => Promise<Result>,
  ): Promise<Result> {
    const { pointer, waiter } = this;
    const waitFor = this.projection.inline ? (options.waitFor ?? 'latest') : options.waitFor;
    for (;;) {
      if (options.signal?.aborted) throw aborted(options.signal);
      const generation =
        (waitFor === undefined && pointer.trusted(need)) || (await waiter.wait(need, waitFor, options));
      const { readAt } = pointer;
      const result = await work(this.sources.catalog.tablesOf(generation));
      if (readAt && msSince(readAt) < TRUST_MS) return result;
      if ((await pointer.refresh()).generations.some(({ number }) => number === generation.number)) return result;
    }
  }
}
