import type { JSX } from 'preact';
import type { ProjectionStatus } from '../../src/status/status.js';
import type { VerifyReport } from '../../src/verify/findings.js';
import { clock, count, counted, keyText } from '../format.js';
import { NoSuch, ProjectionChoice } from '../parts/choice.js';
import { ActionFailure, Empty, Failure, Loading, NeedsAdmin } from '../parts/notices.js';
import { Table } from '../parts/table.js';
import { chosenOf, go, linkTo } from '../place.js';
import { newRun, useAction, useReport } from '../server/cache.js';
import { statusIn } from '../server/status.js';
import type { ViewProps } from './view.js';

export function Verify({ definitions: { admin, projections }, status, place }: ViewProps): JSX.Element {
  const projection = chosenOf(projections, place.get('projection'));
  const [path, run] = [`projections/${projection?.name}/verify`, admin && projection ? place.get('run') : undefined];
  const { answer: report, error, at } = useReport<VerifyReport>({ path, body: {} }, run);
  const repairing = useAction<VerifyReport>(`${path} ${run} ${!status}`);
  if (!admin) return <NeedsAdmin to="verify a projection, which reads all of it and the log" />;

  const verify = (): void => go(linkTo('verify', { projection: projection?.name, run: newRun() }));
  // A repair's own report has what it found before it mended that.
  const repair = (): void => repairing.mutate({ path, body: { repair: true } }, { onSuccess: verify });
  const isBusy = repairing.isPending || (run !== undefined && !report && !error);
  return (
    <>
      <div class="toolbar">
        <ProjectionChoice view="verify" options={projections} chosen={projection} />
        <button class="primary" onClick={verify}>
          Verify
        </button>
        {report && isRepairable(report) && <button onClick={repair}>Repair</button>}
      </div>
      <Failure error={error} at={at} />
      <ActionFailure of={repairing} />
      {!projection && <NoSuch kind="projection" name={place.get('projection')} />}
      {projection && run === undefined && (
        <Empty>Compares indexes and totals with the rows, and rows with the log. It changes nothing.</Empty>
      )}
      {isBusy && <Loading>{repairing.isPending ? 'Repairing…' : 'Verifying…'}</Loading>}
      {report && !isBusy && <Report report={report} at={at} status={statusIn(status, report.projection)} />}
    </>
  );
}

function isRepairable({ missing, extra, different, log }: VerifyReport): boolean {
  return missing + extra + different + (log?.found ?? 0) > 0;
}

function Report({ report, at, status }: { report: VerifyReport; at: number; status?: ProjectionStatus }): JSX.Element {
  const { ok, rows, entries, differences, duplicates, log } = report;
  const gap = gapIn(status);
  return (
    <section class="card stack" aria-label="Report">
      <p class={`notice ${!ok ? 'bad' : gap ? 'wary' : 'good'}`} role="status">
        <strong>{ok ? (gap ?? 'No differences.') : `Found damage: ${damageIn(report)}.`}</strong> Checked{' '}
        {counted(rows, 'row')} and {counted(entries, 'entry', 'entries')} at {clock(at)}.
        {ok && gap && ' Those match the events that it has applied.'}
      </p>
      {differences.length > 0 && (
        <Table
          label="Differences"
          columns={['What is wrong', 'Table', 'Row']}
          rows={differences.map(({ kind, index, id }) => [kind, index ?? 'the rows', id && keyText(id)])}
        />
      )}
      {duplicates.map(({ rule, key, streams }) => (
        <p class="cause">
          {streams.join(' and ')} hold the {rule} {keyText(key)}. Only a command can mend that.
        </p>
      ))}
      {log?.faults.map((fault) => (
        <p class="cause">{fault}</p>
      ))}
    </section>
  );
}

function damageIn({ missing, extra, different, duplicates, log }: VerifyReport): string {
  const found = {
    ...{ missing, extra, different },
    'held by several streams': duplicates.length,
    'in the log, so no row was checked': log?.found ?? 0,
  };
  return Object.entries(found)
    .flatMap(([kind, number]) => (number > 0 ? `${count(number)} ${kind}` : []))
    .join(', ');
}

/** Why rows that pass may still not be what the whole log gives. */
function gapIn(status: ProjectionStatus | undefined): string | undefined {
  const { state = 'unknown', parked } = status ?? {};
  if (state === 'unknown') return 'Its state is not known, so it may lack events.';
  if (state !== 'live' && state !== 'catching-up') return `It is ${state}, so it may lack later events.`;
  return parked ? `It lacks ${counted(parked, 'parked event')}.` : undefined;
}
