import type { App } from '../../app/app.js';
import { hasCode, IndexTableError } from '../../errors.js';
import type { WaitOptions } from '../../queries/query-types.js';
import type { ProjectionStatus } from '../../status/status.js';
import { stepOf, withProgress, type Step } from '../output/progress.js';
import type { Terminal } from '../output/terminal.js';

const LOOK_MS = 1_000;
/** Long enough for a dead worker's lease to run out, and for its work to be taken over. */
const STALL_MS = 60_000;

/** Runs a lookup once the app's projection has caught up, however long that takes. Throws if it is stuck. */
export function whenCaughtUp<Answer>(
  terminal: Terminal,
  app: App,
  { waitFor, timeout = Infinity, signal }: WaitOptions,
  ask: (wait: WaitOptions) => Promise<Answer>,
): Promise<Answer> {
  const startedAt = performance.now();
  const waited = (): number => Math.round(performance.now() - startedAt);
  return withProgress(terminal, async (report) => {
    let firstLag: number | undefined;
    for (;;) {
      try {
        const rest = Math.max(Math.min(timeout - waited(), LOOK_MS), 0);
        return await ask({ waitFor: waitFor ?? 'latest', timeout: rest, signal });
      } catch (error) {
        if (!hasCode(error, 'timeout', 'not-ready')) throw error;
      }
      const { head, problems, projections } = await app.status();
      const status = projections[0] as ProjectionStatus;
      const giveUp = (reason: string): IndexTableError =>
        new IndexTableError(
          status.generation === null ? 'not-ready' : 'timeout',
          `Projection "${status.name}" ${reason}`,
        );
      if (head === null) throw new IndexTableError('unavailable', problems.join('. '));
      if (waitFor !== undefined && waitFor !== 'latest' && waitFor > head)
        throw giveUp(`cannot reach ${waitFor}: the log ends at ${head}`);
      if (status.state === 'paused') throw giveUp(`is paused. Run "indextable resume ${status.name}", or add --stale`);
      if (waited() >= timeout) throw giveUp(`did not catch up within ${timeout} ms`);
      if (waited() > STALL_MS && (status.state === 'stalled' || status.state === 'not-built')) {
        throw giveUp(`is not catching up. ${problems.join('. ')}`);
      }
      // Under writes, a new "latest" for each try might never be reached.
      if (waitFor === undefined || waitFor === 'latest') waitFor = head;
      firstLag ??= status.lag.events ?? undefined;
      report(stepOfWait(status, firstLag));
    }
  });
}

function stepOfWait({ rebuild, lag }: ProjectionStatus, firstLag: number | undefined): Step {
  if (rebuild) return stepOf(rebuild);
  const done = firstLag === undefined || lag.events === null ? undefined : Math.max(firstLag - lag.events, 0);
  return { label: 'Catching up', done, total: firstLag };
}
