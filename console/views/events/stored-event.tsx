import type { JSX } from 'preact';
import type { Page } from '../../../src/queries/query-types.js';
import { Loaded } from '../../parts/notices.js';
import { useLive } from '../../server/cache.js';
import { EventDetails, type ShownEvent } from './event.js';

/** One event as it is in the log, as it may be the very one that its schema refuses. */
export function StoredEvent({ stream, revision }: { stream: string; revision: number }): JSX.Element {
  const page = useLive<Page<ShownEvent>>({
    path: 'events/stream',
    body: { stream, from: revision, limit: 1, asStored: true },
  });
  return (
    <Loaded from={page}>
      {({ items: [event] }) =>
        event?.revision === revision ? <EventDetails event={event} /> : <p>The event is no longer in the log.</p>
      }
    </Loaded>
  );
}
