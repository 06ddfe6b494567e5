import type { JSX } from 'preact';
import type { ReactionStatus } from '../../src/status/status.js';
import { count } from '../format.js';
import { StateBadge } from '../parts/state-badge.js';

const UNKNOWN = 'unknown';

export function Reactions({ reactions }: { reactions: readonly ReactionStatus[] }): JSX.Element {
  return (
    <section class="card stack" aria-label="Reactions">
      <h2>Reactions</h2>
      <div class="scrolls" tabIndex={0}>
        <table class="lined spaced">
          <thead>
            <tr>
              <th>Name</th>
              <th>State</th>
              <th class="number">Queued</th>
              <th class="number">Parked</th>
              <th>Next timer</th>
            </tr>
          </thead>
          <tbody>
            {reactions.map(({ name, state, queued, parked, nextTimerAt }) => (
              <tr key={name}>
                <td>{name}</td>
                <td>
                  <StateBadge state={state} />
                </td>
                <td class="number">{queued === null ? UNKNOWN : count(queued)}</td>
                <td class="number">{parked === null ? UNKNOWN : count(parked)}</td>
                <td>{nextTimerAt ?? (state === 'unknown' ? UNKNOWN : 'none')}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
