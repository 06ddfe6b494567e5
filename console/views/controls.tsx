import type { JSX } from 'preact';
import type { VerifyReport } from '../../src/verify/findings.js';
import type { ProjectionStatus } from '../../src/status/status.js';
import { post } from '../api.js';
import { count, counted } from '../format.js';
import { Failure } from '../parts/notices.js';
import { useTask } from '../use-task.js';

export function Controls({ status: { name, state, rebuild } }: { status: ProjectionStatus }): JSX.Element {
  const [{ result, error, isRunning }, start] = useTask<string>();
  const action = <Answer,>(label: string, path: string, tell: (answer: Answer) => string): JSX.Element => (
    <button onClick={() => start(async () => tell(await post<Answer>(`projections/${name}/${path}`)))}>{label}</button>
  );
  const outcome = isRunning ? 'Working…' : result;
  return (
    <>
      <div class="actions">
        {state === 'paused' || state === 'halted'
          ? action('Resume', 'resume', () => 'Resumed.')
          : action('Pause', 'pause', () => 'Paused in every process.')}
        {action('Verify', 'verify', summaryOf)}
        {rebuild
          ? action('Cancel rebuild', 'rebuild/cancel', ({ cancelled }: { cancelled: boolean }) =>
              cancelled ? 'The rebuild is cancelled.' : 'The rebuild had already ended.',
            )
          : action('Rebuild', 'rebuild', ({ generation }: ProjectionStatus) => `Generation ${generation} serves.`)}
      </div>
      <p class="muted" role="status">
        {outcome}
      </p>
      <Failure error={error} />
    </>
  );
}

function summaryOf({ ok, rows, entries, missing, extra, different, duplicates, log }: VerifyReport): string {
  const checked = `Checked ${counted(rows, 'row')} and ${counted(entries, 'entry', 'entries')}`;
  if (ok) return `${checked}: no differences.`;
  if (log?.ok === false) return `The log has ${counted(log.found, 'fault')}. "indextable verify" has the details.`;
  const found = `${count(missing)} missing, ${count(extra)} extra, ${count(different)} different`;
  return `${checked}: ${found}, ${counted(duplicates.length, 'duplicate key')}. "indextable verify" has the details.`;
}
