import type { Membership } from '../cluster/membership.js';
import { jobsIn } from '../erasure/finisher.js';
import type { Amendment } from '../log/amendments/amendment.js';
import type { EventLog } from '../log/event-log.js';
import { entriesIn } from '../tables/catalog.js';
import { lacksAmendment } from '../tables/generation.js';
import { counted } from '../text/wording.js';
import { STALL_MS, type Context } from './probes.js';
import type { Status } from './status.js';

/** The erasures and redactions that are unfinished, and what an operator must know of them. */
export async function erasureStatusOf(
  { view, head, probe }: Context,
  { amendments }: EventLog,
  membership: Membership,
  /** The last amendment that was known to be finished before the view was taken. */
  finishedBefore: number,
): Promise<{ erasures: Status['erasures']; problems: string[] }> {
  const read = async (): Promise<{ unfinished: readonly Amendment[]; isLed: boolean }> => {
    await amendments.catchUp();
    const { unfinished } = amendments;
    if (unfinished.length === 0) return { unfinished, isLed: false };
    // A job is listed from before its record until after its end, so this look goes between two at the log.
    const isLed = jobsIn(await membership.refresh()).some(({ owner }) => owner);
    await amendments.catchUp();
    return { unfinished: unfinished.filter((each) => amendments.unfinished.includes(each)), isLed };
  };
  const found = head && (await probe?.('log', read()));
  if (!found) return { erasures: null, problems: [] };
  const { unfinished, isLed } = found;
  const problems = unfinished
    .filter(({ recordedAt }) => !isLed || Math.abs(Date.now() - recordedAt) > STALL_MS)
    .map(({ kind, streams }) => {
      const what = `${kind === 'erase' ? 'An erasure' : 'A redaction'} of ${counted(streams.length, 'stream')}`;
      return `${what} is unfinished${isLed ? '' : ', and no process is at work on it. Run a worker, or repeat it'}`;
    });
  const restored = entriesIn(view)
    .filter(({ generations }) =>
      generations.some((each) => each.state === 'serving' && lacksAmendment(each, finishedBefore)),
    )
    .map(({ name }) => `Projection "${name}" was restored from before an erasure, and may hold its data. Rebuild it`);
  return {
    erasures: unfinished.map(({ kind, streams, recordedAt }) => {
      return { kind, streams: streams.length, since: new Date(recordedAt).toISOString() };
    }),
    problems: [...problems, ...restored],
  };
}
