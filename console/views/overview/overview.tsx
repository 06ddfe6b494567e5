import type { JSX } from 'preact';
import { Facts } from '../../parts/facts.js';
import { Empty, NeedsAdmin } from '../../parts/notices.js';
import type { ViewProps } from '../view.js';
import { Leftovers } from './leftovers.js';
import { ProjectionCard } from './projection-card.js';
import { ReactionCard } from './reaction-card.js';

export function Overview(props: ViewProps): JSX.Element {
  const { definitions, status } = props;
  const { admin, projections, reactions } = definitions;
  return (
    <>
      {status && (
        <Facts
          of={{ Store: status.store, Log: status.log, 'Last event': status.head, Workers: status.workers.length }}
        />
      )}
      {!!status?.problems.length && (
        <ul class="notice bad" aria-label="Problems">
          {status.problems.map((problem) => (
            <li>{problem}</li>
          ))}
        </ul>
      )}
      {projections.map((outline) => (
        <ProjectionCard key={outline.name} outline={outline} {...props} />
      ))}
      {projections.length === 0 && <Empty>This app has no projections.</Empty>}
      {reactions.map((outline) => (
        <ReactionCard key={outline.name} outline={outline} {...props} />
      ))}
      {status && <Leftovers status={status} admin={admin} />}
      {!admin && <NeedsAdmin to="pause, rebuild or drop from here" />}
    </>
  );
}
