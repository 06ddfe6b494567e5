import type { JSX } from 'preact';
import type { ProjectionStatus, ReactionStatus } from '../../src/status/status.js';

type State = (ProjectionStatus | ReactionStatus)['state'];

const TONES: Record<State, string> = {
  live: 'good',
  'catching-up': 'busy',
  building: 'busy',
  'not-built': 'wary',
  'not-started': 'wary',
  paused: 'wary',
  stalled: 'bad',
  halted: 'bad',
  unknown: 'bad',
};

export function StateBadge({ state }: { state: State }): JSX.Element {
  return <span class={`badge ${TONES[state]}`}>{state}</span>;
}
