import type { JSX } from 'preact';
import type { ParkedEvent } from '../../src/consumers/parking.js';
import type { ProjectionStatus } from '../../src/status/status.js';
import { get, post } from '../api.js';
import { counted, keyText } from '../format.js';
import { Empty, Failure, NeedsAdmin } from '../parts/notices.js';
import { useLoaded, useTask } from '../use-task.js';
import type { ViewProps } from './view.js';

export function Parked({ definitions: { admin }, history }: ViewProps): JSX.Element {
  const { projections = [], reactions = [] } = history.at(-1)?.status ?? {};
  if (projections.some(({ parked }) => parked === null)) return <Empty>The store is out of reach.</Empty>;
  const parking = projections.filter(({ parked }) => parked);
  const stuck = reactions.filter(({ parked }) => parked);
  if (parking.length + stuck.length === 0) return <Empty>No events are parked.</Empty>;
  return (
    <>
      {parking.map((status) => (
        <Events key={status.name} status={status} admin={admin} />
      ))}
      {stuck.map(({ name, parked }) => (
        <p class="notice wary" key={name}>
          The reaction {name} has {counted(parked ?? 0, 'parked event')}. See <code>indextable parked list {name}</code>
          .
        </p>
      ))}
      {!admin && parking.length > 0 && <NeedsAdmin to="retry or discard events from here" />}
    </>
  );
}

function Events({ status: { name, parked }, admin }: { status: ProjectionStatus; admin: boolean }): JSX.Element {
  const path = `projections/${name}/parked`;
  const [action, start] = useTask<{ parked: number; discarded?: boolean }>();
  const listed = useLoaded(() => get<{ items: ParkedEvent[]; more: boolean }>(path), [parked, action.result]);
  const retry = (id?: string): Promise<void> => start(() => post(`${path}/retry`, { id }));
  const discard = ({ id, type, position }: ParkedEvent): unknown =>
    confirm(`Skip this ${type} for row ${keyText(id)}, now and in every rebuild?`) &&
    start(() => post(`${path}/discard`, { id, position }));
  return (
    <section class="card stack" aria-label={name}>
      <div class="heading">
        <h2>{name}</h2>
        <span class="badge wary">{counted(parked ?? 0, 'event')}</span>
        <div class="actions">{admin && <button onClick={() => retry()}>Retry all</button>}</div>
        <p class="muted" role="status">
          {action.result?.discarded === false && 'Already discarded. '}
          {action.isRunning ? 'Working…' : action.result && `Still parked: ${counted(action.result.parked, 'event')}.`}
        </p>
      </div>
      <Failure error={action.error ?? listed.error} />
      <ul class="events">
        {listed.result?.items.map((event) => (
          <li key={`${event.position} ${event.id}`}>
            <div>
              <strong>{event.type}</strong> for row <code>{keyText(event.id)}</code>{' '}
              <span class="muted">
                · {event.stream}, revision {event.revision}, position {event.position}
              </span>
              <p class={event.error ? 'cause' : 'muted'}>{event.error ?? 'Waits behind an earlier event.'}</p>
            </div>
            {admin && event.error !== null && (
              <div class="actions">
                <button onClick={() => retry(event.id)}>Retry</button>
                <button onClick={() => discard(event)}>Discard</button>
              </div>
            )}
          </li>
        ))}
      </ul>
      {listed.result?.more && <p class="muted">These are the first {counted(listed.result.items.length, 'event')}.</p>}
    </section>
  );
}
