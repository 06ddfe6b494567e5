import { Freezer } from '../data/freeze.js';
import type { Fields } from '../data/plain-data.js';
import { encodeText } from '../keys/key-codec.js';
import { limits } from '../limits.js';
import { TABLE_PREFIX, type Store, type Table } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import type { Aggregate } from './define-aggregate.js';
import type { StreamState } from './stream-state.js';

export const SNAPSHOTS: Table = { name: `${TABLE_PREFIX}snapshots`, spread: 'hash' };

const EVENTS_BETWEEN_SNAPSHOTS = 200;

type Snapshot = StreamState & { readonly snapshotVersion: number };

/** Stored states, which spare a cold stream most of its events. Any of them may be deleted at any time. */
export class Snapshots {
  private readonly reader: TableReader<Snapshot>;

  constructor(private readonly store: Store) {
    this.reader = new TableReader(store, SNAPSHOTS);
  }

  async load(aggregate: Aggregate, stream: string): Promise<StreamState | undefined> {
    if (aggregate.snapshotVersion === undefined) return undefined;
    const snapshot = await this.reader.get(encodeText(stream));
    if (snapshot?.snapshotVersion !== aggregate.snapshotVersion) return undefined;
    return { ...snapshot, state: new Freezer().copy(snapshot.state) as Fields | null };
  }

  /** Stores the later state whenever a stream passes another round number of events. */
  async offer({ snapshotVersion }: Aggregate, stream: string, earlier: StreamState, later: StreamState): Promise<void> {
    const roundOf = ({ revision }: StreamState): number => Math.floor((revision + 1) / EVENTS_BETWEEN_SNAPSHOTS);
    if (snapshotVersion === undefined || roundOf(later) <= roundOf(earlier) || later.bytes > limits.rowBytes) return;
    const snapshot = { key: encodeText(stream), value: { ...later, snapshotVersion } };
    // Losing a snapshot costs only time, so it must not fail the command.
    await this.store.commit({ writes: [{ table: SNAPSHOTS, updates: [snapshot] }] }).catch(() => undefined);
  }
}
