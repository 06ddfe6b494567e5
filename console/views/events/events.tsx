import type { JSX } from 'preact';
import type { Page } from '../../../src/queries/query-types.js';
import { keyText } from '../../format.js';
import { Form } from '../../parts/form.js';
import { Empty, Loaded, NeedsAdmin } from '../../parts/notices.js';
import { usePage } from '../../parts/pages.js';
import { go, linkTo, type Place } from '../../place.js';
import type { ViewProps } from '../view.js';
import { EventDetails, type ShownEvent } from './event.js';
import { RowHistory } from './row-history.js';

/** A stream's events or, where the URL names a row, those that made it. */
export function Events({ definitions, place }: ViewProps): JSX.Element {
  const [stream, projection, id] = [place.get('stream'), place.get('projection'), place.get('id')];
  if (!definitions.admin) return <NeedsAdmin to="read events, which hold more than rows show" />;
  if (projection !== undefined && id !== undefined) {
    return <RowHistory key={`${projection}/${id}`} projection={projection} id={id} />;
  }
  return (
    <>
      <Form class="toolbar" onSubmit={(read) => go(linkTo('events', { stream: read('stream') }))}>
        <label class="field wide">
          Stream
          <input key={stream} name="stream" defaultValue={stream} required spellcheck={false} />
        </label>
        <button class="primary">Show</button>
      </Form>
      {stream ? (
        <Stream stream={stream} place={place} />
      ) : (
        <Empty>A stream's name is its category, a hyphen and its id, such as user-u1.</Empty>
      )}
    </>
  );
}

function Stream({ stream, place }: { stream: string; place: Place }): JSX.Element {
  const [page, pager] = usePage<Page<ShownEvent>>(
    { path: 'events/stream', body: { stream, asStored: true } },
    place,
    'page',
  );
  return (
    <section class="card stack" aria-label="Stream">
      <Loaded from={page}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty>There are no events in {keyText(stream)}. Its name must match exactly, with its category.</Empty>
          ) : (
            <ol class="items">
              {items.map((event) => (
                <li key={event.position}>
                  <EventDetails event={event} />
                </li>
              ))}
            </ol>
          )
        }
      </Loaded>
      {pager}
    </section>
  );
}
