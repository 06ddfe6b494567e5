import { Gauge, type Registry } from 'prom-client';
import { REACTION_STATES, STATES, type ProjectionStatus, type ReactionStatus, type Status } from '../status/status.js';

type Consumer = ProjectionStatus | ReactionStatus;

/** Each is left out while it is unknown, so that an outage never reads as zero lag. */
type Reading<Of> = readonly [name: string, help: string, read: (status: Of) => number | null | undefined];

const PROJECTION_READINGS: readonly Reading<ProjectionStatus>[] = [
  ['generation', 'The generation that answers queries.', ({ generation }) => generation],
  ['rebuild_events', 'Events that the rebuild under way has replayed.', ({ rebuild }) => rebuild?.events],
];

const REACTION_READINGS: readonly Reading<ReactionStatus>[] = [
  ['queued_events', 'Events and due timers that run, or wait for their turn or another try.', ({ queued }) => queued],
  ['timer_overdue_seconds', 'How long the next timer has been due, or else 0.', overdueSecondsOf],
];

/** Puts what the status says on a page of metrics. */
export function addGauges(page: Registry, status: Status): void {
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `indextable_${name}`, help, labelNames, registers: [page] });

  const addConsumers = <Of extends Consumer>(
    kind: string,
    consumers: readonly Of[],
    states: readonly Of['state'][],
    own: readonly Reading<Of>[],
  ): void => {
    const inState = gauge(`${kind}_state`, `1 for the state that the ${kind} is in.`, kind, 'state');
    for (const { name, state: current } of consumers) {
      for (const state of states) inState.set({ [kind]: name, state }, Number(state === current));
    }
    for (const [name, help, read] of [...commonReadings(kind), ...own]) {
      const series = gauge(`${kind}_${name}`, help, kind);
      for (const each of consumers) {
        const value = read(each);
        if (typeof value === 'number') series.set({ [kind]: each.name }, value);
      }
    }
  };

  gauge('ready', '1 while /health/ready succeeds.').set(Number(status.ready));
  gauge('workers', 'Processes that run workers.').set(status.workers.length);
  const erasures = gauge('unfinished_erasures', 'Erasures and redactions that are recorded and unfinished.', 'kind');
  for (const kind of ['erase', 'redact']) {
    if (status.erasures) erasures.set({ kind }, status.erasures.filter((each) => each.kind === kind).length);
  }
  addConsumers('projection', status.projections, STATES, PROJECTION_READINGS);
  addConsumers('reaction', status.reactions, REACTION_STATES, REACTION_READINGS);
}

function commonReadings(kind: string): Reading<Consumer>[] {
  return [
    ['lag_events', `Events that the ${kind} has yet to pass.`, ({ lag }) => lag.events],
    ['lag_seconds', `Age of the oldest event that the ${kind} has yet to pass.`, ({ lag }) => lag.seconds],
    ['parked_events', 'Events that are parked.', ({ parked }) => parked],
  ];
}

function overdueSecondsOf({ state, nextTimerAt }: ReactionStatus): number | null {
  if (nextTimerAt === null) return state === 'unknown' ? null : 0;
  return Math.max(0, Date.now() - Date.parse(nextTimerAt)) / 1_000;
}
