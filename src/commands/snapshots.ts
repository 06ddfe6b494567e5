import { storedTypesOf } from '../events/define-events.js';
import { digest, encodeText } from '../keys/key-codec.js';
import { limits } from '../limits.js';
import { unpackEvent } from '../log/pack-event.js';
import type { Position } from '../log/position.js';
import { TABLE_PREFIX, type Store, type Table } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import { Freezer } from '../values/freeze.js';
import type { Fields } from '../values/plain-data.js';
import type { Aggregate } from './define-aggregate.js';
import { evolve, type StreamState } from './stream-state.js';

export const SNAPSHOTS: Table = { name: `${TABLE_PREFIX}snapshots`, spread: 'hash' };

const EVENTS_BETWEEN_SNAPSHOTS = 200;

/** `signature` stands for the code that made the state. */
type Snapshot = StreamState & { readonly signature?: string };

/** Stored states, which spare a cold stream most of its events. Any of them may be deleted at any time. */
export class Snapshots {
  private readonly reader: TableReader<Snapshot>;

  constructor(private readonly store: Store) {
    this.reader = new TableReader(store, SNAPSHOTS);
  }

  async load(aggregate: Aggregate, stream: string): Promise<StreamState | undefined> {
    if (aggregate.snapshotVersion === undefined) return undefined;
    const snapshot = await this.reader.get(encodeText(stream));
    if (snapshot?.signature === undefined) return undefined;
    const loaded = { ...snapshot, state: new Freezer().copy(snapshot.state) as Fields | null };
    return snapshot.signature === signatureOf(aggregate, loaded) ? loaded : undefined;
  }

  /** Removes the snapshots of some streams that have no event from a position on. */
  async removeBefore(position: Position, streams: readonly string[]): Promise<void> {
    const keys = streams.map(encodeText);
    const areOld = await this.reader.mapEach(keys, (snapshot) => !!snapshot && snapshot.userPosition < position);
    await this.store.commit({ writes: [{ table: SNAPSHOTS, deletes: keys.filter((_, at) => areOld[at]) }] });
  }

  /** Stores the later state whenever a stream passes another round number of events. */
  async offer(aggregate: Aggregate, stream: string, earlier: StreamState, later: StreamState): Promise<void> {
    const roundOf = ({ revision }: StreamState): number => Math.floor((revision + 1) / EVENTS_BETWEEN_SNAPSHOTS);
    if (aggregate.snapshotVersion === undefined || roundOf(later) <= roundOf(earlier)) return;
    if (later.bytes > limits.rowBytes || later.isErased) return;
    const snapshot = { key: encodeText(stream), value: { ...later, signature: signatureOf(aggregate, later) } };
    // Losing a snapshot costs only time, so it must not fail the command.
    await this.store.commit({ writes: [{ table: SNAPSHOTS, updates: [snapshot] }] }).catch(() => undefined);
  }
}

/** Besides the code's digest, it takes in what the handlers now make of the samples, which shows a changed helper. */
function signatureOf(aggregate: Aggregate, loaded: StreamState): string {
  const outcomeOf = (sample: string, state: Fields | null): unknown => {
    try {
      return evolve(aggregate, { ...loaded, state }, [unpackEvent(sample)]).state;
    } catch {
      return 'failed';
    }
  };
  const samples = Object.values(loaded.samples).sort();
  const outcomes = samples.map((sample) => [outcomeOf(sample, null), outcomeOf(sample, loaded.state)]);
  const types = [...storedTypesOf(aggregate.events).keys()].sort();
  return digest(JSON.stringify([aggregate.snapshotVersion, aggregate.digest(), types, outcomes]));
}
