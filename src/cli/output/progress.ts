import { SingleBar } from 'cli-progress';
import type { BuildProgress } from '../../cluster/member.js';
import { formatCount } from '../../text/wording.js';
import type { Terminal } from './terminal.js';

/** Work that is over by then shows no bar. */
const QUIET_MS = 300;
const BAR_WIDTH = 24;

export interface Step {
  /** The rate is measured anew whenever this changes. */
  readonly label: string;
  readonly done?: number;
  readonly total?: number | null;
}

/** Shows long work on stderr, where that is a terminal: how far it is, its rate, and the time left. */
export async function withProgress<Result>(
  { io: { stderr } }: Terminal,
  work: (report: (step: Step) => void) => Promise<Result>,
): Promise<Result> {
  if (!stderr.isTTY) return work(() => undefined);
  let step: Step = { label: 'Starting' };
  let start = { at: performance.now(), done: 0 };
  const format = (): string => lineOf(step, ((step.done ?? 0) - start.done) / ((performance.now() - start.at) / 1_000));
  const bar = new SingleBar({ stream: stderr, format, clearOnComplete: true, linewrap: true });
  const showing = setTimeout(() => bar.start(1, 0), QUIET_MS);
  try {
    return await work((next) => {
      if (next.label !== step.label) start = { at: performance.now(), done: next.done ?? 0 };
      step = next;
    });
  } finally {
    clearTimeout(showing);
    bar.stop();
  }
}

export function stepOf({ phase, projection, events, totalEvents }: BuildProgress): Step {
  if (phase === 'replaying') return { label: 'Replaying', done: events, total: totalEvents };
  return { label: `${phase === 'writing' ? 'Writing' : 'Catching up'} ${projection}` };
}

function lineOf({ label, done, total }: Step, perSecond: number): string {
  if (done === undefined) return `${label}…`;
  const rate = perSecond > 0 ? `  ${formatCount(perSecond)}/s` : '';
  if (!total) return `${label}  ${formatCount(done)}${rate}`;
  const bar = '█'.repeat(Math.round(BAR_WIDTH * Math.min(done / total, 1))).padEnd(BAR_WIDTH, '░');
  const left = perSecond > 0 ? `  ${Math.ceil(Math.max(total - done, 0) / perSecond)}s left` : '';
  return `${label}  ${bar}  ${formatCount(done)}/${formatCount(total)}${rate}${left}`;
}
