import { groupBy } from '../../values/group-by.js';
import { NO_STREAM, type LogEvent } from '../event-log.js';

const FAULTS_KEPT = 1_000;

/** Checks that each stream's revisions count up from 0. It is given one stream after another, so it remembers little. */
export class RevisionCheck {
  private readonly faults: string[] = [];
  private readonly later: Map<string, LogEvent[]>;
  private last: LogEvent | undefined;

  /** `later` are the events, of any streams, that come after all those that `follow` will be given. */
  constructor(later: readonly LogEvent[]) {
    this.later = groupBy(later, ({ stream }) => stream);
  }

  /** Takes the next events, all of one stream. */
  follow(events: readonly LogEvent[]): void {
    if (this.last && events[0] && events[0].stream !== this.last.stream) this.finishStream(this.last.stream);
    for (const event of events) this.check(event);
  }

  finish(): string[] {
    if (this.last) this.finishStream(this.last.stream);
    for (const stream of this.later.keys()) this.finishStream(stream);
    return this.faults;
  }

  private finishStream(stream: string): void {
    for (const event of this.later.get(stream) ?? []) this.check(event);
    this.later.delete(stream);
  }

  private check(event: LogEvent): void {
    const { stream, revision, position } = event;
    const before = this.last?.stream === stream ? this.last : undefined;
    this.last = event;
    if (revision === (before?.revision ?? NO_STREAM) + 1 && position > (before?.position ?? '')) return;
    const after = before ? `after revision ${before.revision} at ${before.position}` : 'as its first';
    const fault = `Stream ${JSON.stringify(stream)} has revision ${revision} at ${position}, ${after}`;
    if (this.faults.length < FAULTS_KEPT) this.faults.push(fault);
  }
}
