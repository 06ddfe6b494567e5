import type { Checkpoint } from '../generations/checkpoints.js';
import type { CatalogEntry } from '../generations/generation.js';
import type { Fingerprints } from '../projections/fingerprint.js';

export type BuildProgress = {
  readonly projection: string;
  readonly generation: number;
  readonly phase: 'replaying' | 'writing' | 'catching-up';
  readonly events: number;
  /** Where the log can tell. */
  readonly totalEvents: number | null;
};

/** A process, as its heartbeat shows it to the others. */
export type Member = {
  readonly id: string;
  /** By the store's clock. */
  readonly beatAt: number;
  /** A `standby` works only on what no `worker` can. */
  readonly role: 'worker' | 'standby' | 'none';
  readonly projections: readonly (Fingerprints & { readonly name: string; readonly code?: string })[];
  /** The generations that it wants every worker to let go of. */
  readonly holds: readonly string[];
  readonly builds: readonly BuildProgress[];
  readonly troubles: readonly string[];
};

/** One look at the control table. It may be stale at once: it only decides who tries, and guards decide who succeeds. */
export interface View {
  readonly catalog: ReadonlyMap<string, CatalogEntry>;
  readonly checkpoints: ReadonlyMap<string, Checkpoint>;
  /** In the order of their ids. */
  readonly alive: readonly Member[];
  readonly silent: readonly Member[];
}
