import { sharedCall } from '../../async/shared-call.js';
import { NO_STREAM, type LogEvent } from '../log-event.js';
import type { Position } from '../position.js';
import { Amender } from './amender.js';
import type { Amendment, StoredRecord } from './amendment.js';

/** What one process knows of a log's erasures and redactions. It applies them to every event that the log gives. */
export class Amendments extends Amender {
  /** Of the last record that it knows. */
  revision = NO_STREAM;
  unfinished: readonly Amendment[] = [];
  /** By an event's position, that of the unfinished reset which takes it out of its stream. */
  readonly resets = new Map<Position, Position>();
  /** Resolves once it knows every record that was appended before the call. */
  readonly catchUp: () => Promise<void>;

  constructor(readOn: () => Promise<void>) {
    super();
    this.catchUp = sharedCall(readOn);
  }

  /** Like `catchUp`, but reads nothing if it knows the record of that revision. */
  async reach(revision = NO_STREAM): Promise<void> {
    if (revision > this.revision) await this.catchUp();
  }

  /** Takes the next records, in order. */
  take(records: readonly LogEvent[]): void {
    for (const { data, revision, position, recordedAt } of records) {
      if (revision <= this.revision) continue;
      const record = data as StoredRecord;
      this.revision = revision;
      if (record.kind === 'finish') this.finish(record.through);
      else if (record.kind === 'reset') for (const each of record.positions) this.resets.set(each, position);
      else this.begin({ ...record, revision, position, recordedAt });
    }
  }

  private begin(amendment: Amendment): void {
    this.add(amendment);
    this.unfinished = [...this.unfinished, amendment];
  }

  private finish(through: number): void {
    this.finishedThrough = through;
    this.unfinished = this.unfinished.filter(({ revision }) => revision > through);
    this.resets.clear();
  }
}
