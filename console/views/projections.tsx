import type { JSX } from 'preact';
import type { ProjectionStatus, Status } from '../../src/status/status.js';
import type { BuildProgress } from '../../src/cluster/member.js';
import { describeJoin, describeTotals } from '../describe.js';
import { count, counted, rounded } from '../format.js';
import { Facts } from '../parts/facts.js';
import { Empty, NeedsAdmin } from '../parts/notices.js';
import { Plot } from '../parts/plot.js';
import { StateBadge } from '../parts/state-badge.js';
import { statusIn, throughputOf } from '../use-status.js';
import { Controls } from './controls.js';
import { Reactions } from './reactions.js';
import type { ViewProps } from './view.js';

export function Projections({ definitions, history }: ViewProps): JSX.Element {
  const { store, log, head, workers, problems, projections, reactions } = history.at(-1)?.status as Status;
  return (
    <>
      <Facts of={{ Store: store, Log: log, 'Last event': head, Workers: workers.length }} />
      {problems.length > 0 && (
        <ul class="notice bad" aria-label="Problems">
          {problems.map((problem) => (
            <li>{problem}</li>
          ))}
        </ul>
      )}
      {projections.map((status) => (
        <Card key={status.name} status={status} definitions={definitions} history={history} />
      ))}
      {projections.length === 0 && <Empty>This app has no projections.</Empty>}
      {reactions.length > 0 && <Reactions reactions={reactions} />}
      {!definitions.admin && <NeedsAdmin to="rebuild, verify or pause a projection from here" />}
    </>
  );
}

function Card({ status, definitions, history }: ViewProps & { status: ProjectionStatus }): JSX.Element {
  const { name, state, lag, generation, position, parked, partitions, rebuild } = status;
  const { joins = [], totals = [] } = definitions.projections.find((each) => each.name === name) ?? {};
  const times = history.map(({ at }) => at);
  const throughput = throughputOf(history, name);
  const unit = lag.events === null ? 'seconds' : 'events';
  const lags = history.map((sample) => statusIn(sample, name)?.lag[unit] ?? null);
  const behind = [
    ...(lag.events === null ? [] : [counted(lag.events, 'event')]),
    ...(lag.seconds === null ? [] : [`${rounded(lag.seconds)} s`]),
  ];
  const facts = {
    Lag: behind.join(', ') || null,
    Throughput: `${count(throughput.at(-1) ?? 0)} events/s`,
    Generation: generation,
    Position: position,
    Partitions: partitions.length || null,
    Parked: parked ? <a href="#parked">{counted(parked, 'event')}</a> : parked === 0 ? 'none' : null,
  };
  return (
    <section class="card stack" aria-label={name}>
      <div class="heading">
        <h2>{name}</h2>
        <StateBadge state={state} />
        {definitions.admin && <Controls status={status} />}
      </div>
      <Facts of={facts} />
      {[...joins.map(describeJoin), ...totals.map(describeTotals)].map((text) => (
        <p class="muted">{text}</p>
      ))}
      {rebuild && <Rebuild progress={rebuild} />}
      <div class="pair">
        <Plot title="Throughput, events a second" colour="accent" times={times} values={throughput} />
        <Plot title={`Lag, ${unit}`} colour="wary" times={times} values={lags} />
      </div>
    </section>
  );
}

function Rebuild({ progress: { generation, phase, events, totalEvents } }: { progress: BuildProgress }): JSX.Element {
  const total = totalEvents === null ? '' : ` of ${count(totalEvents)}`;
  return (
    <label class="field">
      Building generation {generation}: {phase}
      {(events > 0 || total) && `, ${count(events)}${total} events`}
      {totalEvents ? <progress value={events} max={totalEvents} /> : <progress />}
    </label>
  );
}
