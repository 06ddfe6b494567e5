import { jobsIn } from '../erasure/finisher.js';
import type { EventLog } from '../log/event-log.js';
import { entriesIn } from '../tables/catalog.js';
import { lacksAmendment } from '../tables/generation.js';
import { counted } from '../text/wording.js';
import { STALL_MS, type Context } from './probes.js';
import type { Status } from './status.js';

/** The view may be from just before the call that recorded one. */
const JUST_RECORDED_MS = 1_000;

/** The erasures and redactions that are unfinished, and what an operator must know of them. */
export async function erasureStatusOf(
  { view, head, probe }: Context,
  { amendments }: EventLog,
  /** The last amendment that was known to be finished before the view was taken. */
  finishedBefore: number,
): Promise<{ erasures: Status['erasures']; problems: string[] }> {
  if (!probe || !head || (await probe('log', amendments.catchUp())) === null) return { erasures: null, problems: [] };
  const { unfinished } = amendments;
  const isLed = jobsIn(view).some(({ leader }) => leader);
  const problems = unfinished
    .filter(({ recordedAt }) => Math.abs(Date.now() - recordedAt) > (isLed ? STALL_MS : JUST_RECORDED_MS))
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
