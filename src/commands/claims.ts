import { hasCode, IndexTableError } from '../errors.js';
import { expecting, expectingNoAmendment } from '../log/amendments/appends.js';
import { NO_STREAM, type EventLog, type LogEvent, type StreamAppend } from '../log/event-log.js';
import type { Aggregate } from './define-aggregate.js';
import { appendOnTheSide, internalAppend } from './internal-event.js';
import { Owners, type Owner } from './owners.js';
import type { StreamState } from './stream-state.js';
import type { StreamStates } from './stream-states.js';
import { holds, type UniqueKey } from './unique-keys.js';

interface Claim {
  readonly owners: readonly Owner[];
  /** Streams that lost the key, to be looked at once more: a writer without the rule may just have given it back. */
  readonly former?: readonly string[];
  /** The digest of the code that judged who holds the key. */
  readonly by?: string;
}

/**
 * Unique keys. A stream claims a key before the append that gains it, and a claim is only ever taken from an owner
 * that does not hold the key and no longer can gain it. Nothing is released, and no clock decides anything.
 */
export class Claims {
  constructor(
    private readonly log: EventLog,
    private readonly states: StreamStates,
  ) {}

  /** The appends that must land before the claimant's own, or `stale` if its stream has moved on. */
  async prepare(
    aggregate: Aggregate,
    keys: readonly UniqueKey[],
    stream: string,
    loaded: StreamState,
  ): Promise<StreamAppend[] | 'stale'> {
    const streams = this.ownersOf(aggregate);
    const [claims, fence]: [StreamAppend[], StreamAppend[]] = [[], expectingNoAmendment(this.log)];
    // In the keys' order, so that it is always the same rule that refuses.
    for (const claim of await Promise.allSettled(keys.map((key) => this.claim(streams, key, stream, loaded)))) {
      if (claim.status === 'rejected') throw claim.reason;
      if (claim.value === 'stale') return claim.value;
      claims.push(claim.value);
    }
    // An erasure may empty a claim's stream, which could then reach the same revision again with another owner.
    return claims.some(({ expected }) => expected !== NO_STREAM) ? [...fence, ...claims] : claims;
  }

  private async claim(
    streams: Owners,
    key: UniqueKey,
    stream: string,
    loaded: StreamState,
  ): Promise<StreamAppend | 'stale'> {
    const { aggregate } = streams;
    const claimant = { stream, revision: loaded.revision + 1 };
    const last = await this.log.lastEvent(key.claims, { allowStale: true });
    const { owners, former } = await this.candidates(aggregate, key, last);
    const own = owners.find((owner) => owner.stream === stream);
    // This stream has claimed for a later revision than the one we loaded, and that append may still be on its way.
    if (own && own.revision > claimant.revision && (await streams.hasMoved(stream, loaded))) return 'stale';

    const rivals = owners.filter((owner) => owner !== own);
    for (const rival of rivals) {
      // What this code cannot read may well be the very event that gained the key.
      const { state, isWhole } = await streams.afterAppendOf(rival, key);
      if (!isWhole || holds(aggregate, state, key)) throw taken(aggregate, key);
    }
    if ((await streams.holdersAmong(former, key, stream)).length > 0) throw taken(aggregate, key);
    return claimAppend(aggregate, key, last, { owners: [claimant], former: rivals.map((rival) => rival.stream) });
  }

  /**
   * Claims a key that a stream gained without a claim, beside any other owners. Gives those that hold it too.
   * With `unclaimed` it writes nothing, and lists there, by key, the streams that it would have claimed for.
   */
  async adopt(
    aggregate: Aggregate,
    key: UniqueKey,
    stream: string,
    loaded: StreamState,
    unclaimed?: Map<string, string[]>,
  ): Promise<string[]> {
    for (const others = this.ownersOf(aggregate); ;) {
      const fence = expectingNoAmendment(this.log);
      const last = await this.log.lastEvent(key.claims);
      const { owners, former } = await this.candidates(aggregate, key, last);
      const streams = owners.map((owner) => owner.stream);
      if (unclaimed && !streams.includes(stream)) {
        streams.push(...(unclaimed.get(key.claims) ?? []));
        unclaimed.set(key.claims, [...streams, stream]);
      } else if (!streams.includes(stream)) {
        const claim = { owners: [...owners, { stream, revision: loaded.revision }], former };
        const parts = [
          ...fence,
          ...expecting(this.log, stream, loaded.revision),
          claimAppend(aggregate, key, last, claim),
        ];
        const outcome = await appendOnTheSide(this.log, ...parts).catch((error: Error) =>
          hasCode(error, 'stream-deleted') ? 'conflict' : Promise.reject(error),
        );
        if (outcome === 'conflict') {
          // The key may have been erased or redacted meanwhile, and a claim would bring its hash back.
          loaded = await this.states.loadReadable(aggregate, stream);
          if (holds(aggregate, loaded.state, key)) continue;
          return [];
        }
      }
      const rivals = await others.holdersAmong([...streams, ...former], key, stream);
      // A key that changed hands while we looked never had two holders.
      return rivals.length === 0 || (await others.hasMoved(stream, loaded)) ? [] : rivals;
    }
  }

  /** Who may hold the key. Other code may have passed over a stream that holds it by ours, so its claims all count. */
  private async candidates(
    aggregate: Aggregate,
    key: UniqueKey,
    last: LogEvent | undefined,
  ): Promise<Required<Omit<Claim, 'by'>>> {
    const { owners, former = [], by } = last ? (last.data as Claim) : { owners: [] };
    if (!last || last.revision === 0 || by === aggregate.digest()) return { owners, former };
    const earlier = new Set<string>();
    for await (const events of this.log.readStream(key.claims, { allowStale: true })) {
      for (const claim of events.map(({ data }) => data as Claim)) {
        if (claim.by === aggregate.digest()) earlier.clear();
        for (const stream of [...claim.owners.map((owner) => owner.stream), ...(claim.former ?? [])])
          earlier.add(stream);
      }
    }
    for (const { stream } of owners) earlier.delete(stream);
    return { owners, former: [...earlier] };
  }

  private ownersOf(aggregate: Aggregate): Owners {
    return new Owners(aggregate, this.log, this.states);
  }
}

function claimAppend(aggregate: Aggregate, key: UniqueKey, last: LogEvent | undefined, claim: Claim): StreamAppend {
  const former = claim.former?.length ? claim.former : undefined;
  return internalAppend(key.claims, last, 'Claimed', { ...claim, former, by: aggregate.digest() });
}

function taken({ name }: Aggregate, { rule }: UniqueKey): IndexTableError {
  return new IndexTableError('duplicate-key', `Another ${name} already has this "${rule}"`, {
    details: { aggregate: name, rule },
  });
}
