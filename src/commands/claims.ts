import { setTimeout } from 'node:timers/promises';
import { hasCode, IndexTableError } from '../errors.js';
import { NO_STREAM, type EventLog, type LogEvent, type StreamAppend } from '../log/event-log.js';
import type { Aggregate } from './define-aggregate.js';
import { internalAppend } from './internal-event.js';
import type { StreamState } from './stream-state.js';
import type { StreamStates } from './stream-states.js';
import { holds, type UniqueKey } from './unique-keys.js';

/** A stream that holds the key, or was about to gain it by an append at `revision`. */
interface Owner {
  readonly stream: string;
  readonly revision: number;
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
    for (const owner of ownersOf(last)) {
      if (owner.stream === stream) {
        // Lowering our own claim would uncover the append that it stands for.
        if (owner.revision > claimant.revision && (await this.hasMoved(aggregate, stream, loaded))) return 'stale';
      } else if (holds(aggregate, (await this.settle(aggregate, key, owner)).state, key)) {
        throw new IndexTableError('duplicate-key', `Another ${aggregate.name} already has this "${key.rule}"`, {
          details: { aggregate: aggregate.name, rule: key.rule },
        });
      }
    }
    return internalAppend(key.claims, last, 'Claimed', { owners: [claimant] });
  }

  /** Claims a key that a stream gained without a claim, beside any other owners. Gives those that hold it too. */
  async adopt(aggregate: Aggregate, key: UniqueKey, stream: string, loaded: StreamState): Promise<string[]> {
    for (;;) {
      const last = await this.log.lastEvent(key.claims);
      const owners = ownersOf(last);
      const others = owners.filter((owner) => owner.stream !== stream);
      if (others.length === owners.length) {
        const claim = { owners: [...owners, { stream, revision: loaded.revision }] };
        if ((await this.log.append([internalAppend(key.claims, last, 'Claimed', claim)])) === 'conflict') continue;
      }
      const states = await Promise.all(others.map((other) => this.states.load(aggregate, other.stream)));
      const rivals = others.filter((_, at) => holds(aggregate, states[at]?.state ?? null, key));
      // A key that changed hands while we looked never had two holders.
      if (rivals.length === 0 || (await this.hasMoved(aggregate, stream, loaded))) return [];
      return rivals.map((rival) => rival.stream);
    }
  }

  /** The owner's state, once the append that it claimed for has landed or never can. */
  private async settle(aggregate: Aggregate, key: UniqueKey, owner: Owner): Promise<StreamState> {
    const isSettled = (loaded: StreamState): boolean =>
      loaded.revision >= owner.revision ||
      (loaded.revision === NO_STREAM && owner.revision > 0) ||
      holds(aggregate, loaded.state, key);
    let loaded = await this.states.load(aggregate, owner.stream);
    if (isSettled(loaded)) return loaded;
    await setTimeout(IN_FLIGHT_GRACE_MS);
    loaded = await this.states.load(aggregate, owner.stream);
    if (isSettled(loaded)) return loaded;

    try {
      // The marker takes the revision that the append in flight expects, unless that append got there first.
      await this.log.append([internalAppend(owner.stream, 'any', 'Marker', {})]);
    } catch (error) {
      if (hasCode(error, 'outcome-unknown')) throw new IndexTableError('unavailable', error.message, { cause: error });
      if (!hasCode(error, 'stream-deleted')) throw error;
    }
    return this.states.load(aggregate, owner.stream);
  }

  private async hasMoved(aggregate: Aggregate, stream: string, loaded: StreamState): Promise<boolean> {
    return (await this.states.load(aggregate, stream)).eventId !== loaded.eventId;
  }
}

function ownersOf(claim: LogEvent | undefined): readonly Owner[] {
  return (claim?.data as { owners: Owner[] } | undefined)?.owners ?? [];
}
