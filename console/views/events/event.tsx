import type { JSX } from 'preact';
import type { RecordedEvent } from '../../../src/events/define-events.js';
import { keyText } from '../../format.js';
import { Json } from '../../parts/json.js';
import { linkTo } from '../../place.js';

/** As it comes in JSON. */
export type ShownEvent = Omit<RecordedEvent, 'recordedAt'> & { readonly recordedAt: string };

export function EventDetails({ event }: { event: ShownEvent }): JSX.Element {
  const { type, stream, revision, position, recordedAt, data, metadata } = event;
  return (
    <div class="stack tight">
      <p>
        <strong>{type}</strong> in <a href={linkTo('events', { stream })}>{keyText(stream)}</a>{' '}
        <span class="muted">
          · revision {revision} · position {position} · <time>{recordedAt}</time>
        </span>
      </p>
      <Json of={Object.keys(metadata).length > 0 ? { data, metadata } : data} />
    </div>
  );
}
