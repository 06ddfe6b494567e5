import pMap from 'p-map';
import type { Aggregate } from '../commands/define-aggregate.js';
import { internalAppend } from '../commands/internal-event.js';
import type { StreamStates } from '../commands/stream-states.js';
import { uniqueKeysOf } from '../commands/unique-keys.js';
import { REDACTED } from '../log/amendments/amendment.js';
import { expecting } from '../log/amendments/appends.js';
import { streamsMentionedBy } from '../log/amendments/mentions.js';
import type { EventLog, LogEvent, StreamAppend } from '../log/event-log.js';
import { aggregateOf, erasedAmong } from './amended-streams.js';

const AT_ONCE = { concurrency: 256 };

export interface Unneeded {
  readonly events: LogEvent[];
  /** What must land with their removal, so that it conflicts if one of them is needed again by then. */
  readonly alongside: StreamAppend[];
}

/** What is known of a stream that has claimed a key. Only for a redacted one is it worked out which it holds. */
type Owner = 'erased' | 'intact' | { readonly revision: number; readonly holds: ReadonlySet<string> };

/**
 * The name of a claim's stream is a hash of the key. It can go once no stream that ever claimed the key still shows it:
 * each is erased, or is redacted and no longer holds it.
 */
export class UnneededClaims {
  constructor(
    private readonly aggregates: readonly Aggregate[],
    private readonly log: EventLog,
    private readonly states: StreamStates,
  ) {}

  async among(names: Iterable<string>): Promise<Unneeded> {
    const { log } = this;
    const claims = await pMap(names, (name) => this.eventsOf(name), AT_ONCE);
    const streams = [...new Set(claims.flat().flatMap(streamsMentionedBy))];
    const erased = await erasedAmong(log, streams);
    const judge = async (stream: string): Promise<[string, Owner]> => [
      stream,
      erased.has(stream) ? 'erased' : await this.judge(stream),
    ];
    const owners = new Map(await pMap(streams, judge, AT_ONCE));
    const unneeded: Unneeded = { events: [], alongside: [] };
    const redacted = new Map<string, number>();
    for (const events of claims) {
      const last = events.at(-1);
      const own = events.flatMap(streamsMentionedBy).map((stream) => [stream, owners.get(stream)] as const);
      if (
        !last ||
        own.some(([, owner]) => owner === 'intact' || (typeof owner === 'object' && owner.holds.has(last.stream)))
      )
        continue;
      unneeded.events.push(...events);
      unneeded.alongside.push(...expecting(log, last.stream, last.revision));
      for (const [stream, owner] of own) if (typeof owner === 'object') redacted.set(stream, owner.revision);
    }
    // Another release may have a rule by which such a stream does hold the key. The marker has it claim that again.
    for (const [stream, revision] of redacted)
      unneeded.alongside.push(internalAppend(stream, { revision }, 'Redacted', {}));
    return unneeded;
  }

  private async eventsOf(stream: string): Promise<LogEvent[]> {
    const all: LogEvent[] = [];
    for await (const events of this.log.readStream(stream)) all.push(...events);
    return all;
  }

  private async judge(stream: string): Promise<Owner> {
    const aggregate = aggregateOf(this.aggregates, stream);
    let isRedacted = false;
    for await (const events of this.log.readStream(stream)) isRedacted ||= events.some(({ type }) => type === REDACTED);
    if (!aggregate || !isRedacted) return 'intact';
    const { state, revision, isWhole } = await this.states.loadReadable(aggregate, stream);
    return isWhole
      ? { revision, holds: new Set(uniqueKeysOf(aggregate, state).map(({ claims }) => claims)) }
      : 'intact';
  }
}
