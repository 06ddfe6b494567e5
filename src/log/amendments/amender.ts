import { freezeJson } from '../../values/freeze.js';
import { edited, pathsMatching } from '../../values/paths.js';
import { fieldOf, isSameData } from '../../values/plain-data.js';
import { INTERNAL, NO_STREAM, type LogEvent } from '../log-event.js';
import { BLANK, ERASED, type Amendment, type Changes } from './amendment.js';
import { isOfErased, withoutMessages } from './mentions.js';

type Redaction = Amendment & { readonly kind: 'redact' };

const NOTHING = Object.freeze({});

/** Gives events as some amendments leave them. It gives the same object where they change nothing. */
export class Amender {
  /** The revision of the last amendment that is finished. */
  finishedThrough = NO_STREAM;
  private readonly erased = new Set<string>();
  private readonly redactions = new Map<string, Redaction[]>();

  constructor(amendments: readonly Amendment[] = []) {
    for (const amendment of amendments) this.add(amendment);
  }

  readonly isErased = (stream: string): boolean => this.erased.has(stream);

  apply(events: readonly LogEvent[]): readonly LogEvent[] {
    return this.erased.size + this.redactions.size === 0 ? events : events.map(this.amend);
  }

  readonly amend = (event: LogEvent): LogEvent => {
    if (this.erased.has(event.stream)) return event.type === ERASED ? event : blank(event);
    if (event.type.startsWith(INTERNAL)) {
      return isOfErased(event, this.isErased)
        ? blank(event)
        : withoutMessages(event, this.isBeingCleared, this.isErased);
    }
    if (!this.redactions.has(event.stream)) return event;
    return withoutMessages(this.versionsOf(event).at(-1) ?? event, this.isBeingCleared, this.isErased);
  };

  /** An event, and what each redaction in turn makes of it. */
  versionsOf(event: LogEvent): LogEvent[] {
    const versions = [event];
    for (const { changes, position } of this.redactions.get(event.stream) ?? []) {
      if (event.position < position) versions.push(redacted(versions.at(-1) ?? event, changes));
    }
    return versions;
  }

  protected add(amendment: Amendment): void {
    for (const stream of amendment.streams) {
      if (amendment.kind === 'redact') this.redactions.set(stream, [...(this.redactions.get(stream) ?? []), amendment]);
      else this.erased.add(stream);
    }
  }

  /** Once a redaction is finished, what is said of its stream no longer stems from the old values. */
  private readonly isBeingCleared = (stream: string): boolean =>
    this.erased.has(stream) || (this.redactions.get(stream)?.at(-1)?.revision ?? NO_STREAM) > this.finishedThrough;
}

export function redacted(event: LogEvent, changes: Changes): LogEvent {
  let { data } = event;
  for (const [path, value] of Object.entries(fieldOf(changes, event.type) ?? {})) {
    const edits = pathsMatching(data, path).map((each) => ({ path: each, value }));
    data = edited(data, edits);
  }
  return isSameData(data, event.data) ? event : { ...event, data: freezeJson(data) };
}

function blank(event: LogEvent): LogEvent {
  if (event.type === BLANK) return event;
  const { id, stream, revision, position, recordedAt, bytes } = event;
  return {
    id,
    stream,
    revision,
    position,
    recordedAt,
    bytes,
    type: BLANK,
    version: 1,
    data: NOTHING,
    metadata: NOTHING,
  };
}
