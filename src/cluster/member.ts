import { z } from 'zod';
import type { Moment } from '../async/moment.js';
import { TABLE_PREFIX, type KeyRange, type Table } from '../store/store.js';
import type { Fields } from '../values/plain-data.js';

/** Heartbeats, checkpoints and the catalog, so that one scan shows who does what. */
export const CONTROL: Table = { name: `${TABLE_PREFIX}control`, spread: 'none' };

/** Written to wake the other processes, where waiting for their next scan of `CONTROL` would be slow. */
export const SIGNALS: Table = { name: `${TABLE_PREFIX}signals`, spread: 'none' };

export const buildProgressSchema = z.object({
  projection: z.string(),
  generation: z.int(),
  phase: z.enum(['replaying', 'writing', 'catching-up']),
  events: z.int(),
  totalEvents: z.int().nullable().describe('Where the log can tell'),
});

export type BuildProgress = z.infer<typeof buildProgressSchema>;

type Definition = Readonly<Record<'name' | 'fingerprint' | 'code', string>> & {
  readonly needs?: Readonly<
    { rowsFingerprint: string; partitions: number; inline: boolean } & Record<'tables' | 'computed', readonly string[]>
  >;
};

/** A process, as its heartbeat shows it to the others. */
export type Member = {
  readonly id: string;
  /** By the store's clock. */
  readonly beatAt: number;
  /** A `standby` works only on what no `worker` can. */
  readonly role: 'worker' | 'standby' | 'none';
  /** It has a heartbeat only during its calls, and projects without a lease what its own queries need. */
  readonly isOnDemand?: boolean;
  /** Its definitions, each with the digest of its code. */
  readonly projections: readonly Definition[];
  /** Each with the events that it has a handler for, and the commands that its timers can send. */
  readonly reactions?: readonly { readonly name: string; readonly abilities: readonly string[] }[];
  /** The groups of partitions that it wants every worker to let go of. */
  readonly holds: readonly string[];
  readonly builds: readonly BuildProgress[];
  readonly troubles: readonly string[];
};

export type Identity = Pick<Member, 'id' | 'role' | 'isOnDemand' | 'projections' | 'reactions'>;

/** One scan of the control table. It may be stale at once: it only decides who tries, and guards decide who succeeds. */
export interface View {
  readonly at: Moment;
  readonly control: ReadonlyMap<string, Fields>;
  /** In the order of their ids. */
  readonly alive: readonly Member[];
  readonly silent: readonly Member[];
}

export function valuesIn<Value>({ control }: Pick<View, 'control'>, { from }: KeyRange): Value[] {
  return [...control].filter(([key]) => key.startsWith(from)).map(([, value]) => value as Value);
}
