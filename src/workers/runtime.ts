import type { Report } from '../activity.js';
import type { Catalog } from '../generations/catalog.js';
import type { Checkpoints } from '../generations/checkpoints.js';
import type { EventLog } from '../log/event-log.js';
import type { Store } from '../store/store.js';
import type { Cluster } from './cluster.js';

export interface Tuning {
  /** The most events in one transaction. */
  readonly batchEvents: number;
  /** Memory for the workers' cached rows, in all. */
  readonly cacheBytes: number;
  /** Memory for a rebuild's rows. What does not fit goes through the store. */
  readonly rebuildBytes: number;
}

/** What projecting needs, be it live, inline or in a rebuild. */
export interface Runtime {
  readonly store: Store;
  readonly log: EventLog;
  readonly catalog: Catalog;
  readonly checkpoints: Checkpoints;
  readonly cluster: Cluster;
  readonly report: Report;
  /** With `cacheBytes` as one partition's share. */
  readonly tuning: Tuning;
}
