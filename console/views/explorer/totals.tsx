import type { ComponentChildren, JSX } from 'preact';
import type { TotalsOutline } from '../../../src/http/operations/definitions.js';
import type { Page } from '../../../src/queries/query-types.js';
import type { Total } from '../../../src/queries/totals-types.js';
import { count, exact, keyText } from '../../format.js';
import { Bars, type Bar } from '../../parts/bars.js';
import { Choice } from '../../parts/choice.js';
import { Empty, Loaded } from '../../parts/notices.js';
import { usePage } from '../../parts/pages.js';
import { Table } from '../../parts/table.js';
import { chosenOf } from '../../place.js';
import { useLive } from '../../server/cache.js';
import type { TableProps } from './table-props.js';

type Props = TableProps & { readonly totals: TotalsOutline };

const BARS = 15;
/** The largest are found by reading every group. */
const CHART_MS = 10_000;

export function Totals(props: Props): JSX.Element {
  const { place, totals } = props;
  const under = place.all('key');
  const [page, pager] = usePage<Page<Total>>({ path: pathOf(props), query: { key: under } }, place, 'groups');
  const linkUnder = (key: string[]): string => place.with({ key, groups: undefined });
  // Each part but the last leads to the groups under it.
  const cellsOf = ({ key, count: rows, sum }: Total): ComponentChildren[] => [
    ...[key]
      .flat()
      .map((part, at, all) =>
        at < all.length - 1 ? <a href={linkUnder(all.slice(0, at + 1).map(String))}>{keyText(part)}</a> : keyText(part),
      ),
    count(rows),
    ...totals.sum.map((path) => exact(sum[path] ?? 0)),
  ];
  return (
    <>
      {under.length > 0 && (
        <p>
          Under {keyText(under)} · <a href={linkUnder([])}>Show all groups</a>
        </p>
      )}
      <div class="pair">
        {totals.key.length > 0 && <Chart {...props} />}
        <section class="card stack" aria-label="Groups">
          <Loaded from={page}>
            {({ items }) =>
              items.length > 0 ? (
                <Table
                  label="Groups"
                  columns={[...totals.key, 'Rows', ...totals.sum]}
                  numbers={1 + totals.sum.length}
                  rows={items.map(cellsOf)}
                />
              ) : (
                <Empty>No row counts towards these totals.</Empty>
              )
            }
          </Loaded>
          {pager}
        </section>
      </div>
    </>
  );
}

function Chart(props: Props): JSX.Element {
  const { place, totals } = props;
  const measures = [...new Set([...totals.sum, 'count'])].map((name) => ({ name }));
  const by = chosenOf(measures, place.get('by'))?.name ?? 'count';
  const top = useLive<Page<Total>>(
    { path: `${pathOf(props)}/top`, query: { key: place.all('key'), by, limit: String(BARS) } },
    CHART_MS,
  );
  const toBar = ({ key, count: rows, sum }: Total): Bar => {
    const value = sum[by] ?? rows;
    return { label: keyText(key), value, text: exact(value) };
  };
  return (
    <section class="card stack" aria-label="Chart">
      <Choice label="Rank by" options={measures} chosen={{ name: by }} linkOf={(name) => place.with({ by: name })} />
      <Loaded from={top}>
        {({ items }) => <Bars title={`The largest groups by ${by}`} bars={items.map(toBar)} />}
      </Loaded>
    </section>
  );
}

function pathOf({ projection, totals }: Props): string {
  return `projections/${projection.name}/totals/${totals.name}`;
}
