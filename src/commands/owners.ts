import { setTimeout } from 'node:timers/promises';
import { sharedCall } from '../async/shared-call.js';
import { hasCode } from '../errors.js';
import { NO_STREAM, type EventLog } from '../log/event-log.js';
import type { Aggregate } from './define-aggregate.js';
import { appendOnTheSide, internalAppend } from './internal-event.js';
import type { StreamState } from './stream-state.js';
import type { ReadablePart, StreamStates } from './stream-states.js';
import { holds, type UniqueKey } from './unique-keys.js';

/** A stream that holds a key, or was about to gain it by an append at `revision`. */
export interface Owner {
  readonly stream: string;
  readonly revision: number;
}

const IN_FLIGHT_GRACE_MS = 50;

/** Looks at the streams that claims name. One serves all the keys of a command, so that they share its reads. */
export class Owners {
  private readonly loads = new Map<string, () => Promise<ReadablePart>>();
  private readonly markers = new Map<string, Promise<unknown>>();

  constructor(
    readonly aggregate: Aggregate,
    private readonly log: EventLog,
    private readonly states: StreamStates,
  ) {}

  async holdersAmong(streams: readonly string[], key: UniqueKey, except: string): Promise<string[]> {
    const others = [...new Set(streams)].filter((stream) => stream !== except);
    const parts = await Promise.all(others.map((stream) => this.load(stream)));
    return others.filter((_, at) => holds(this.aggregate, parts[at]?.state ?? null, key));
  }

  /** The owner's state, once the append that it claimed for has landed or never can. */
  async afterAppendOf(owner: Owner, key: UniqueKey): Promise<ReadablePart> {
    const isDecided = (loaded: StreamState): boolean =>
      loaded.revision >= owner.revision ||
      (loaded.revision === NO_STREAM && owner.revision > 0) ||
      holds(this.aggregate, loaded.state, key);
    let loaded = await this.load(owner.stream);
    if (isDecided(loaded)) return loaded;
    await setTimeout(IN_FLIGHT_GRACE_MS);
    loaded = await this.load(owner.stream);
    if (isDecided(loaded)) return loaded;
    await this.mark(owner);
    return this.load(owner.stream);
  }

  async hasMoved(stream: string, loaded: StreamState): Promise<boolean> {
    return (await this.load(stream)).eventId !== loaded.eventId;
  }

  /** The marker takes the revision that the append in flight expects, unless that append got there first. */
  private mark({ stream, revision }: Owner): Promise<unknown> {
    const name = `${revision} ${stream}`;
    const marker =
      this.markers.get(name) ??
      appendOnTheSide(this.log, internalAppend(stream, 'any', 'Marker', {})).catch((error: unknown) => {
        if (!hasCode(error, 'stream-deleted')) throw error;
      });
    this.markers.set(name, marker);
    return marker;
  }

  /** Never a load that began before it was asked for, as that could be older than the claim. */
  private load(stream: string): Promise<ReadablePart> {
    const load = this.loads.get(stream) ?? sharedCall(() => this.states.loadReadable(this.aggregate, stream));
    this.loads.set(stream, load);
    return load();
  }
}
