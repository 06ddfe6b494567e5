import type { JSX } from 'preact';
import type { ReactionOutline } from '../../../src/http/operations/definitions.js';
import { count, instant, lagText } from '../../format.js';
import { Facts } from '../../parts/facts.js';
import { StateBadge } from '../../parts/state-badge.js';
import { linkTo } from '../../place.js';
import { ParkedLink } from '../parked.js';
import type { ViewProps } from '../view.js';
import { ReactionControls } from './controls.js';
import { Timers } from './timers.js';

export function ReactionCard(props: ViewProps & { outline: ReactionOutline }): JSX.Element {
  const [{ name, types }, { admin }, { place }] = [props.outline, props.definitions, props];
  const showsTimers = admin && place.get('timers') === name;
  const status = props.status?.reactions.find((each) => each.name === name && each.state !== 'unknown');
  const facts = {
    Lag: status && lagText(status.lag),
    Queued: typeof status?.queued === 'number' ? count(status.queued) : null,
    Parked: status && <ParkedLink of={status} />,
    'Next timer': status && (status.nextTimerAt ? instant(status.nextTimerAt) : 'none'),
  };
  return (
    <section class="card stack" aria-label={name}>
      <div class="heading">
        <h2>{name}</h2>
        <StateBadge state={status?.state ?? 'unknown'} />
        {admin && status && <ReactionControls status={status} />}
      </div>
      <Facts of={facts} />
      <p class="muted">
        A reaction to {types.join(', ')}.{' '}
        {admin && (
          <a href={linkTo('overview', showsTimers ? {} : { timers: name })}>
            {showsTimers ? 'Hide' : 'Show'} its timers
          </a>
        )}
      </p>
      {showsTimers && <Timers reaction={name} place={place} />}
    </section>
  );
}
