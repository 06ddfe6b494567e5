import type { JSX } from 'preact';
import type { Status } from '../../../src/status/status.js';
import { counted } from '../../format.js';
import { ActionFailure } from '../../parts/notices.js';
import { useAction } from '../../server/cache.js';

/** What earlier releases have left in the store. */
export function Leftovers({ status, admin }: { status: Status; admin: boolean }): JSX.Element | null {
  const projections = [...new Set(status.unused.map(({ projection }) => projection))].map((name) => {
    const unused = status.unused.filter(({ projection }) => projection === name);
    const lastUsed = unused
      .map((each) => each.lastUsed)
      .sort()
      .at(-1)
      ?.slice(0, 10);
    const tables = counted(unused.flatMap((each) => each.tables).length, 'unused table');
    return { kind: 'projection', name, note: `${tables}, last used on ${lastUsed}`, loss: `its ${tables}` };
  });
  const reactions = status.unusedReactions.map((name) => {
    return { kind: 'reaction', name, note: 'nothing runs it', loss: 'its unfinished events and its timers' };
  });
  const all = [...projections, ...reactions];
  const dropping = useAction(JSON.stringify(all));
  if (all.length === 0) return null;
  return (
    <section class="card stack" aria-label="Leftovers">
      <h2>Leftovers</h2>
      <ActionFailure of={dropping} />
      <ul class="items">
        {all.map(({ kind, name, note, loss }) => (
          <li key={`${kind} ${name}`}>
            <p>
              The {kind} <strong>{name}</strong>: {note}
            </p>
            {admin && (
              <button
                aria-busy={dropping.isPending}
                onClick={() =>
                  confirm(`Drop ${name}, and lose ${loss} for good?`) &&
                  dropping.mutate({ path: 'drop', body: { [kind]: name } })
                }
              >
                Drop
              </button>
            )}
          </li>
        ))}
      </ul>
    </section>
  );
}
