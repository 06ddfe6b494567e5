import type { JSX } from 'preact';
import type { BuildProgress } from '../../../src/cluster/member.js';
import type { ProjectionOutline } from '../../../src/http/operations/definitions.js';
import { describeJoin, describeTotals } from '../../describe.js';
import { count, lagText } from '../../format.js';
import { Facts } from '../../parts/facts.js';
import { Plot } from '../../parts/plot.js';
import { StateBadge } from '../../parts/state-badge.js';
import { statusIn, throughputOf } from '../../server/status.js';
import { ParkedLink } from '../parked.js';
import type { ViewProps } from '../view.js';
import { ProjectionControls } from './controls.js';
import { Halt, RebuildFailure } from './failures.js';

const PHASES: Record<BuildProgress['phase'], string> = {
  replaying: 'step 1 of 3, replaying the log',
  writing: 'step 2 of 3, writing the tables',
  'catching-up': 'step 3 of 3, catching up',
};

export function ProjectionCard(props: ViewProps & { outline: ProjectionOutline }): JSX.Element {
  const [{ name, joins, totals }, { admin }, { samples }] = [props.outline, props.definitions, props];
  const last = statusIn(props.status, name);
  // During an outage the status has what was last seen, which must not pass for the present.
  const status = last?.state === 'unknown' ? undefined : last;
  const throughput = throughputOf(samples, name);
  const unit = samples.some((sample) => typeof statusIn(sample.status, name)?.lag.events === 'number')
    ? 'events'
    : 'seconds';
  const lags = samples.map((sample) => statusIn(sample.status, name)?.lag[unit] ?? null);
  const times = samples.map(({ at }) => at);
  const facts = {
    Lag: status && lagText(status.lag),
    Throughput: status && `${count(throughput.at(-1) ?? 0)} events/s`,
    Generation: status?.generation,
    Position: status?.position,
    Partitions: status?.partitions.length || null,
    Parked: status && <ParkedLink of={status} />,
  };
  return (
    <section class="card stack" aria-label={name}>
      <div class="heading">
        <h2>{name}</h2>
        <StateBadge state={status?.state ?? 'unknown'} />
        {admin && status && <ProjectionControls status={status} />}
      </div>
      {status?.failure && <Halt failure={status.failure} admin={admin} />}
      {status?.rebuildFailure && <RebuildFailure failure={status.rebuildFailure} admin={admin} />}
      <Facts of={facts} />
      {joins.length + totals.length > 0 && (
        <div class="muted">
          {[...joins.map(describeJoin), ...totals.map(describeTotals)].map((text) => (
            <p>{text}</p>
          ))}
        </div>
      )}
      {status?.rebuild && <Rebuild progress={status.rebuild} />}
      <div class="pair">
        <Plot title="Throughput, events a second" colour="accent" times={times} values={throughput} />
        <Plot title={`Lag, ${unit}`} colour="wary" times={times} values={lags} />
      </div>
    </section>
  );
}

/** Only the replay can tell how far it has come. */
function Rebuild({ progress: { generation, phase, events, totalEvents } }: { progress: BuildProgress }): JSX.Element {
  const isMeasured = phase === 'replaying' && totalEvents !== null && events < totalEvents;
  return (
    <label class="field">
      Building generation {generation}: {PHASES[phase]}
      {phase === 'replaying' &&
        events > 0 &&
        `, ${count(events)}${isMeasured ? ` of ${count(totalEvents)}` : ''} events`}
      {isMeasured ? <progress key="measured" value={events} max={totalEvents} /> : <progress />}
    </label>
  );
}
