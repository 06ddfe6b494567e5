import type { JSX } from 'preact';
import type { Page } from '../../../src/queries/query-types.js';
import type { PendingTimer } from '../../../src/reactions/pending-timers.js';
import { instant, keyText } from '../../format.js';
import { Empty, Loaded } from '../../parts/notices.js';
import { usePage } from '../../parts/pages.js';
import { Table } from '../../parts/table.js';
import { linkTo, type Place } from '../../place.js';

export function Timers({ reaction, place }: { reaction: string; place: Place }): JSX.Element {
  const [page, pager] = usePage<Page<PendingTimer>>({ path: `reactions/${reaction}/timers`, body: {} }, place, 'page');
  const linkOf = (stream: string | null): JSX.Element | null =>
    stream === null ? null : <a href={linkTo('events', { stream })}>{keyText(stream)}</a>;
  return (
    <>
      <Loaded from={page}>
        {({ items }) =>
          items.length > 0 ? (
            <Table
              label="Timers"
              columns={['Due', 'Command', 'For', 'Set by']}
              rows={items.map(({ at, command, stream, source }) => [
                <time>{instant(at)}</time>,
                command,
                linkOf(stream),
                linkOf(source),
              ])}
            />
          ) : (
            <Empty>No timers are pending.</Empty>
          )
        }
      </Loaded>
      {pager}
    </>
  );
}
