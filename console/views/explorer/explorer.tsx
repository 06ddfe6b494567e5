import type { JSX } from 'preact';
import type { ProjectionOutline } from '../../../src/http/operations/definitions.js';
import type { ProjectionStatus } from '../../../src/status/status.js';
import { describeIndex, describeTotals } from '../../describe.js';
import { counted, lagText } from '../../format.js';
import { Choice, NoSuch, ProjectionChoice } from '../../parts/choice.js';
import { chosenOf, linkTo, Place } from '../../place.js';
import { statusIn } from '../../server/status.js';
import type { ViewProps } from '../view.js';
import { IndexColumns } from './index-columns.js';
import { RowById } from './row.js';
import type { TableProps } from './table-props.js';
import { Totals } from './totals.js';

interface Table {
  readonly name: string;
  readonly title: string;
  readonly about: string;
  readonly content: JSX.Element;
}

export function Explorer(props: ViewProps): JSX.Element {
  const [{ projections }, { place }] = [props.definitions, props];
  const projection = chosenOf(projections, place.get('projection'));
  const tables = projection ? tablesOf(projection, props) : [];
  const table = chosenOf(tables, place.get('table'));
  const staleness = projection && stalenessOf(statusIn(props.status, projection.name));
  return (
    <>
      <div class="toolbar">
        <ProjectionChoice view="explorer" options={projections} chosen={projection} />
        <Choice
          label="Table"
          options={tables}
          chosen={table}
          linkOf={(name) => linkTo('explorer', { projection: projection?.name, table: name })}
        />
        <p class="muted">{table?.about}</p>
      </div>
      {staleness && <p class="notice wary">{staleness}</p>}
      {table?.content ?? (
        <NoSuch kind={projection ? 'table' : 'projection'} name={place.get(projection ? 'table' : 'projection')} />
      )}
    </>
  );
}

function tablesOf(projection: ProjectionOutline, { place, definitions: { admin } }: ViewProps): Table[] {
  // Links from here name the table, so that they still lead to it when a deploy puts another first.
  const at = (table: string): TableProps => {
    return { projection, admin, place: new Place(place.with({ projection: projection.name, table })) };
  };
  return [
    ...projection.indexes.map((index) => {
      const { name } = index;
      return { name, title: name, about: describeIndex(index), content: <IndexColumns {...at(name)} index={index} /> };
    }),
    ...projection.totals.map((totals) => {
      const name = `totals.${totals.name}`;
      return {
        name,
        title: `${totals.name} (totals)`,
        about: describeTotals(totals),
        content: <Totals {...at(name)} totals={totals} />,
      };
    }),
    { name: '.rows', title: 'Rows by id', about: '', content: <RowById {...at('.rows')} /> },
  ];
}

/** Why what is shown may not be what the log says. */
function stalenessOf(status: ProjectionStatus | undefined): string | undefined {
  if (!status) return undefined;
  const { name, state, lag, parked } = status;
  if (state === 'unknown') return `It is not known how far ${name} has come.`;
  if (state === 'not-built' || state === 'building') return `${name} is not built yet, so it has nothing to show.`;
  // A busy projection is nearly always a moment behind.
  const isBehind = state === 'catching-up' ? (lag.seconds ?? 0) >= 1 : state !== 'live';
  if (isBehind) return `${name} is ${state}, so this may be out of date. Its lag: ${lagText(lag) ?? 'unknown'}.`;
  return parked ? `${name} has ${counted(parked, 'parked event')}, so some rows are out of date.` : undefined;
}
