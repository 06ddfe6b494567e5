import type { JSX } from 'preact';
import type { ReactionOutline } from '../../../src/http/operations/definitions.js';
import { count, lagText } from '../../format.js';
import { Facts } from '../../parts/facts.js';
import { StateBadge } from '../../parts/state-badge.js';
import { ParkedLink } from '../parked.js';
import type { ViewProps } from '../view.js';
import { ReactionControls } from './controls.js';

export function ReactionCard(props: ViewProps & { outline: ReactionOutline }): JSX.Element {
  const { name, types } = props.outline;
  const status = props.status?.reactions.find((each) => each.name === name && each.state !== 'unknown');
  const facts = {
    Lag: status && lagText(status.lag),
    Queued: typeof status?.queued === 'number' ? count(status.queued) : null,
    Parked: status && <ParkedLink of={status} />,
    'Next timer': status && (status.nextTimerAt?.replace(/T(.*)\..*/, ' $1 UTC') ?? 'none'),
  };
  return (
    <section class="card stack" aria-label={name}>
      <div class="heading">
        <h2>{name}</h2>
        <StateBadge state={status?.state ?? 'unknown'} />
        {props.definitions.admin && status && <ReactionControls status={status} />}
      </div>
      <Facts of={facts} />
      <p class="muted">A reaction to {types.join(', ')}</p>
    </section>
  );
}
