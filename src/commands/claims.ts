import { setTimeout } from 'node:timers/promises';
import { hasCode, IndexTableError } from '../errors.js';
import { NO_STREAM, type EventLog, type LogEvent, type StreamAppend } from '../log/event-log.js';
import type { Aggregate } from './define-aggregate.js';
import { internalAppend } from './internal-event.js';
import type { StreamState } from './stream-state.js';
import type { ReadablePart, StreamStates } from './stream-states.js';
import { holds, type UniqueKey } from './unique-keys.js';

/** A stream that holds the key, or was about to gain it by an append at `revision`. */
interface Owner {
  readonly stream: string;
  readonly revision: number;
}

interface Claim {
  readonly owners: readonly Owner[];
  /** Streams that lost the key, to be looked at once more: a writer without the rule may just have given it back. */
  readonly former?: readonly string[];
  /** The digest of the code that judged who holds the key. */
  readonly by?: string;
}

const IN_FLIGHT_GRACE_MS = 50;

/**
 * Unique keys. A stream claims a key before the append that gains it, and a claim is only ever taken from an owner
 * that does not hold the key and no longer can gain it. Nothing is released, and no clock decides anything.
 */
export class Claims {
  constructor(
    private readonly log: EventLog,
    private readonly states: StreamStates,
  ) {}

  /** The append that must land before the claimant's own, or `stale` if its stream has moved on. */
  async prepare(
    aggregate: Aggregate,
    key: UniqueKey,
    stream: string,
    loaded: StreamState,
  ): Promise<StreamAppend | 'stale'> {
    const claimant = { stream, revision: loaded.revision + 1 };
    const last = await this.log.lastEvent(key.claims, { allowStale: true });
    const { owners, former } = await this.candidates(aggregate, key, last);
    const own = owners.find((owner) => owner.stream === stream);
    // This stream has claimed for a later revision than the one we loaded, and that append may still be on its way.
    if (own && own.revision > claimant.revision && (await this.hasMoved(aggregate, stream, loaded))) return 'stale';

    const rivals = owners.filter((owner) => owner !== own);
    for (const rival of rivals) {
      // What this code cannot read may well be the very event that gained the key.
      const { state, isWhole } = await this.afterAppendOf(aggregate, key, rival);
      if (!isWhole || holds(aggregate, state, key)) throw taken(aggregate, key);
    }
    if ((await this.holdersAmong(aggregate, key, former, stream)).length > 0) throw taken(aggregate, key);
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
    for (;;) {
      const last = await this.log.lastEvent(key.claims);
      const { owners, former } = await this.candidates(aggregate, key, last);
      const streams = owners.map((owner) => owner.stream);
      if (unclaimed && !streams.includes(stream)) {
        streams.push(...(unclaimed.get(key.claims) ?? []));
        unclaimed.set(key.claims, [...streams, stream]);
      } else if (!streams.includes(stream)) {
        const claim = { owners: [...owners, { stream, revision: loaded.revision }], former };
        if ((await this.appendOnTheSide(claimAppend(aggregate, key, last, claim))) === 'conflict') continue;
      }
      const rivals = await this.holdersAmong(aggregate, key, [...streams, ...former], stream);
      // A key that changed hands while we looked never had two holders.
      return rivals.length === 0 || (await this.hasMoved(aggregate, stream, loaded)) ? [] : rivals;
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

  private async holdersAmong(
    aggregate: Aggregate,
    key: UniqueKey,
    streams: readonly string[],
    except: string,
  ): Promise<string[]> {
    const others = [...new Set(streams)].filter((stream) => stream !== except);
    const parts = await Promise.all(others.map((stream) => this.states.loadReadable(aggregate, stream)));
    return others.filter((_, at) => holds(aggregate, parts[at]?.state ?? null, key));
  }

  /** The owner's state, once the append that it claimed for has landed or never can. */
  private async afterAppendOf(aggregate: Aggregate, key: UniqueKey, owner: Owner): Promise<ReadablePart> {
    const isDecided = (loaded: StreamState): boolean =>
      loaded.revision >= owner.revision ||
      (loaded.revision === NO_STREAM && owner.revision > 0) ||
      holds(aggregate, loaded.state, key);
    let loaded = await this.states.loadReadable(aggregate, owner.stream);
    if (isDecided(loaded)) return loaded;
    await setTimeout(IN_FLIGHT_GRACE_MS);
    loaded = await this.states.loadReadable(aggregate, owner.stream);
    if (isDecided(loaded)) return loaded;

    // The marker takes the revision that the append in flight expects, unless that append got there first.
    await this.appendOnTheSide(internalAppend(owner.stream, 'any', 'Marker', {})).catch((error: unknown) => {
      if (!hasCode(error, 'stream-deleted')) throw error;
    });
    return this.states.loadReadable(aggregate, owner.stream);
  }

  /** For an append that a command only waits for. Whatever became of it, the command itself has written nothing. */
  private appendOnTheSide(append: StreamAppend): ReturnType<EventLog['append']> {
    return this.log.append([append]).catch((cause: unknown) => {
      throw hasCode(cause, 'outcome-unknown') ? new IndexTableError('unavailable', cause.message, { cause }) : cause;
    });
  }

  private async hasMoved(aggregate: Aggregate, stream: string, loaded: StreamState): Promise<boolean> {
    return (await this.states.loadReadable(aggregate, stream)).eventId !== loaded.eventId;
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
