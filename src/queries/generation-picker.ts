import pTimeout from 'p-timeout';
import { msSince } from '../async/moment.js';
import type { Checkpoints } from '../consumers/checkpoints.js';
import { aborted, IndexTableError } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { TRUST_MS, type Catalog } from '../tables/catalog.js';
import type { Generation } from '../tables/generation.js';
import type { GenerationTables } from '../tables/generation-tables.js';
import type { Demand } from './demand.js';
import type { WaitOptions } from './query-types.js';
import { generationWith, WaitingList, type Need, type Wait } from './waiting-list.js';

const DEFAULT_TIMEOUT_MS = 5_000;

/** Runs each query of one projection on a generation that can answer it, and has passed a position if one is given. */
export class GenerationPicker {
  private readonly waiting: WaitingList;

  constructor(
    private readonly projection: Projection,
    private readonly log: EventLog,
    private readonly catalog: Catalog,
    checkpoints: Checkpoints,
    private readonly demand: Demand,
  ) {
    this.waiting = new WaitingList(projection, log, catalog, checkpoints);
  }

  /** Waits and reads in the same generation. */
  async read<Result>(
    need: Need,
    options: WaitOptions,
    work: (tables: GenerationTables) => Promise<Result>,
  ): Promise<Result> {
    const { catalog, projection, demand } = this;
    const waitFor = projection.inline ? (options.waitFor ?? 'latest') : options.waitFor;
    for (;;) {
      if (options.signal?.aborted) throw aborted(options.signal);
      const generation =
        (waitFor === undefined && !demand.isActive && this.recent(need)) || (await this.wait(need, waitFor, options));
      const readAt = catalog.lastSeen(projection.name)?.at;
      const result = await work(catalog.tablesOf(generation));
      if ((readAt && msSince(readAt) < TRUST_MS) || (await catalog.stillHas(generation))) return result;
    }
  }

  private recent(need: Need): Generation | undefined {
    return generationWith(need, this.catalog.recent(this.projection.name), this.projection);
  }

  private async wait(need: Need, waitFor: Position | undefined, options: WaitOptions): Promise<Generation> {
    const { timeout = DEFAULT_TIMEOUT_MS, signal } = options;
    let [wait, isOver]: [Wait | undefined, boolean] = [undefined, false];
    let timer: NodeJS.Timeout | undefined;
    const demanding = this.demand.isActive ? new AbortController() : undefined;
    const waiting = new Promise<Generation>((resolve, reject) => {
      // A timer of its own, as `pTimeout` would make an error, stack and all, for every wait.
      timer = setTimeout(() => reject(this.timedOut(need, waitFor ?? (demanding && 'latest'), timeout)), timeout);
      const add = (position: Position | undefined): void => {
        if (!isOver) this.waiting.add((wait = { need, position, resolve, reject }));
      };
      const start = (position: Position | undefined): void => {
        if (!demanding) return add(position);
        this.demand.meet(this.projection, need, position, demanding.signal).then(() => add(position), reject);
      };
      if (waitFor === 'latest') this.log.head().then(({ position }) => start(position), reject);
      else start(waitFor);
    });
    try {
      return await (signal ? pTimeout(waiting, { milliseconds: Infinity, signal }) : waiting);
    } catch (error) {
      isOver = true;
      demanding?.abort();
      if (wait) this.waiting.delete(wait);
      throw signal?.aborted ? aborted(signal) : error;
    } finally {
      clearTimeout(timer);
    }
  }

  private timedOut(need: Need, waitFor: Position | undefined, timeout: number): IndexTableError {
    const { name } = this.projection;
    const entry = this.catalog.lastSeen(name)?.entry;
    const options = { details: { projection: name } };
    if (entry && !generationWith(need, entry, this.projection)) {
      const table =
        need.table && `${need.table.kind === 'index' ? 'Index' : 'The table of totals'} "${need.table.layout.name}"`;
      const what = `${table ? `${table} of projection` : 'Projection'} "${name}"`;
      const message = `${what} is not built yet. A worker builds it, and so does a rebuild`;
      return new IndexTableError('not-ready', message, options);
    }
    if (!waitFor) return new IndexTableError('unavailable', `The store gave no answer within ${timeout} ms`);
    const place = waitFor === 'latest' ? 'the latest event' : `position ${waitFor}`;
    return new IndexTableError('timeout', `Projection "${name}" did not reach ${place} within ${timeout} ms`, options);
  }
}
