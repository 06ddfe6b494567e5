import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ParkedEvent } from '../../src/consumers/parking.js';
import { INTERNAL } from '../../src/log/log-event.js';
import type { Page } from '../../src/queries/query-types.js';
import { clock, counted, keyText } from '../format.js';
import { ActionFailure, Empty, Loaded, NeedsAdmin } from '../parts/notices.js';
import { usePage } from '../parts/pages.js';
import { linkTo, type Place } from '../place.js';
import { useAction, type Action } from '../server/cache.js';
import { StoredEvent } from './events/stored-event.js';
import type { ViewProps } from './view.js';

type Unparked = { readonly parked: number; readonly discarded?: boolean };

/** A projection or a reaction. */
interface Consumer {
  readonly name: string;
  readonly parked: number | null;
}

interface ListProps {
  readonly of: Consumer & { readonly area: 'projections' | 'reactions' };
  readonly place: Place;
  /** Left out without `--admin`. */
  readonly action: Action<Unparked> | undefined;
}

export function ParkedLink({ of: { name, parked } }: { of: Consumer }): JSX.Element {
  if (!parked) return <>{parked === 0 ? 'none' : 'unknown'}</>;
  return <a href={linkTo('parked', { of: name })}>{counted(parked, 'event')}</a>;
}

export function Parked({ definitions: { admin }, status, place }: ViewProps): JSX.Element {
  const all = (['projections', 'reactions'] as const)
    .flatMap((area) => status?.[area].map(({ name, parked }) => ({ area, name, parked })) ?? [])
    .filter(({ name }) => name === (place.get('of') ?? name));
  const unknown = all.filter(({ parked }) => parked === null).map(({ name }) => name);
  const parking = all.filter(({ parked }) => parked);
  // Here, as its list goes with its last event.
  const action = useAction<Unparked>(`${!status} ${unknown} ${place.with({})}`);
  return (
    <>
      {place.get('of') !== undefined && <a href={linkTo('parked')}>← All parked events</a>}
      <ActionFailure of={action} />
      <p class="notice busy" role="status">
        {action.isPending ? 'Working…' : action.data && `${clock(action.submittedAt)}: ${summaryOf(action.data)}`}
      </p>
      {(!status || unknown.length > 0) && (
        <p class="notice wary">
          What is parked {status && `in ${unknown.join(', ')} `}is not known, as the{' '}
          {status ? 'store or log' : 'server'} is out of reach.
        </p>
      )}
      {status && unknown.length + parking.length === 0 && <Empty>No events are parked.</Empty>}
      {parking.map((of) => (
        <List key={of.name} of={of} place={place} action={admin ? action : undefined} />
      ))}
      {!admin && parking.length > 0 && <NeedsAdmin to="see, retry or discard these events" />}
    </>
  );
}

function summaryOf({ parked, discarded }: Unparked): string {
  const done = discarded === undefined ? 'Tried again' : discarded ? 'Discarded' : 'Already discarded';
  return `${done}. That left ${counted(parked, 'event')} parked.`;
}

/** The event that each id is stuck at or, where the URL names an id, all of that one's. */
function List({ of: { area, name, parked }, place, action }: ListProps): JSX.Element {
  const [path, only] = [`${area}/${name}/parked`, place.get('id')];
  const query = only === undefined ? { stuck: 'true' } : { id: only };
  const [page, pager] = usePage<Page<ParkedEvent>>({ path, query }, place, `page.${name}`);
  const retry = (id?: string): void => action?.mutate({ path: `${path}/retry`, body: { id } });
  const discard = ({ id, type, position }: ParkedEvent): void => {
    const forGood = area === 'projections' ? 'now and in every rebuild' : 'so that its handler never runs for it';
    if (confirm(`Skip this ${type} for ${keyText(id)}, ${forGood}?`))
      action?.mutate({ path: `${path}/discard`, body: { id, position } });
  };
  return (
    <section class="card stack" aria-label={name}>
      <div class="heading">
        <h2>{name}</h2>
        <span class="badge wary">{counted(parked ?? 0, 'event')}</span>
        <div class="actions">{action && only === undefined && <button onClick={() => retry()}>Retry all</button>}</div>
      </div>
      <Loaded from={page}>
        {({ items }) => (
          <ul class="items">
            {items.length === 0 && <li class="muted">None of them is on this page any more.</li>}
            {items.map((event) => (
              <li key={`${event.position} ${event.id}`}>
                <div class="stack tight">
                  <p>
                    <strong>{event.type}</strong> for <code>{keyText(event.id)}</code>{' '}
                    <span class="muted">
                      · {event.stream}, revision {event.revision}, position {event.position}
                    </span>
                  </p>
                  <p class={event.error ? 'cause' : 'muted'}>{event.error ?? 'Waits behind an earlier event.'}</p>
                  {only === undefined && (
                    <a href={linkTo('parked', { of: name, id: event.id })}>Show what waits behind it</a>
                  )}
                  {action && !event.stream.startsWith(INTERNAL) && <EventData {...event} />}
                </div>
                {action && event.error !== null && (
                  <div class="actions">
                    <button onClick={() => retry(event.id)}>Retry</button>
                    <button onClick={() => discard(event)}>Discard</button>
                  </div>
                )}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      {pager}
    </section>
  );
}

function EventData({ stream, revision }: ParkedEvent): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Its data</summary>
      {isOpen && <StoredEvent stream={stream} revision={revision} />}
    </details>
  );
}
