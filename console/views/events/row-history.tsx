import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Page } from '../../../src/queries/query-types.js';
import type { Fields } from '../../../src/values/plain-data.js';
import { clock, keyText } from '../../format.js';
import { Empty, Loaded } from '../../parts/notices.js';
import { PAGE_SIZE, Pager } from '../../parts/pages.js';
import { Table } from '../../parts/table.js';
import { newRun, useReport } from '../../server/cache.js';
import { EventDetails, type ShownEvent } from './event.js';

type Step = { readonly event: ShownEvent } & Readonly<Record<'before' | 'after', Fields | null>>;

/** It may have to read the whole log, so it is read once for each visit. */
export function RowHistory({ projection, id }: { projection: string; id: string }): JSX.Element {
  const [run, setRun] = useState(newRun);
  // These hold a whole row, which is too much for a URL.
  const [cursors, setCursors] = useState<string[]>([]);
  const body = { id, limit: PAGE_SIZE, cursor: cursors.at(-1) };
  const page = useReport<Page<Step>>({ path: `projections/${encodeURIComponent(projection)}/history`, body }, run);
  const next = page.answer?.cursor;
  return (
    <section class="card stack" aria-label="History">
      <h2>
        The history of row {keyText(id)} in {projection}
      </h2>
      <Loaded from={page}>
        {({ items }) => (
          <>
            <p class="muted">As read at {clock(page.at)}, oldest first.</p>
            {items.length === 0 && <Empty>No event is for this row.</Empty>}
            <ol class="items">
              {items.map((step) => (
                <li key={step.event.position} class="pair">
                  <EventDetails event={step.event} />
                  <Changes {...step} />
                </li>
              ))}
            </ol>
          </>
        )}
      </Loaded>
      {page.error && (
        <button class="add" onClick={() => setRun(newRun())}>
          Try again
        </button>
      )}
      <Pager
        number={cursors.length + 1}
        previous={cursors.length > 0 ? () => setCursors(cursors.slice(0, -1)) : undefined}
        next={next ? () => setCursors([...cursors, next]) : undefined}
      />
    </section>
  );
}

function Changes({ before, after }: Step): JSX.Element {
  if (before && !after) return <p>It removed the row.</p>;
  const rows = Object.keys({ ...before, ...after })
    .map((field) => [field, ...[before, after].map((row) => JSON.stringify(row?.[field]) ?? '–')])
    .filter(([, was, is]) => was !== is);
  if (rows.length === 0) return <p class="muted">It changed no field.</p>;
  return <Table label="Changes" columns={['Field', 'Before', 'After']} rows={rows} />;
}
