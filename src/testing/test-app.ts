import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import type { App } from '../app/app.js';
import type { AppOptions } from '../app/app-options.js';
import { createAppOn } from '../app/create-app.js';
import type { AppDefinition } from '../app/define-app.js';
import { TestClock } from '../async/test-clock.js';
import { IndexTableError } from '../errors.js';
import { aWholeNumber, checkValue } from '../schemas/check-options.js';
import type { Status } from '../status/status.js';

const POLL_MS = 2;
const UNSETTLED = ['not-built', 'building', 'catching-up', 'stalled', 'unknown'];
const aStart = z.date().optional().describe('a valid Date');

export interface TestApp<Commands = Record<string, unknown>> extends App<Commands> {
  /** Resolves once every projection and reaction has done all that it can. A handler that fails is tried again at once. */
  settle(): Promise<void>;
  /** Moves the clock on and settles. It stops at each timer on the way, whose command thus sees the timer's own time. */
  advance(ms: number): Promise<void>;
}

/** A real app on an empty embedded store, which `close` deletes. With `now`, its clock moves only by `advance`. */
export async function createTestApp<Commands, Services>(
  config: AppDefinition<Commands, Services>,
  { now, ...options }: Omit<AppOptions<Services>, 'store' | 'log'> & { readonly now?: Date } = {},
): Promise<TestApp<Commands>> {
  checkValue('createTestApp', 'now', now, aStart, 'invalid-setup');
  const testClock = new TestClock(now?.getTime());
  const store = await mkdtemp(join(tmpdir(), 'indextable-'));
  const removeStore = (): Promise<void> => rm(store, { recursive: true, force: true });
  const app = await createAppOn({ testClock }, config as AppDefinition<Commands>, { ...options, store }).catch(
    async (error: unknown) => {
      await removeStore();
      throw error;
    },
  );
  const [close, closing] = [app.close.bind(app), new AbortController()];
  const settled = (): Promise<Status> => settle(app, closing.signal, options);
  return Object.assign(app, {
    close: () => {
      closing.abort(new IndexTableError('closed', 'The app is closed'));
      return close().finally(removeStore);
    },
    settle: async () => void (await settled()),
    advance: async (ms: number) => {
      checkValue('advance', 'ms', ms, aWholeNumber(0), 'invalid-input');
      for (let left = ms, status = await settled(); left > 0; status = await settled()) {
        const waits = status.reactions
          .filter(({ state }) => state !== 'paused')
          .flatMap(({ nextTimerAt }) => (nextTimerAt ? Math.max(Date.parse(nextTimerAt) - testClock.now(), 0) : []));
        const step = Math.min(left, ...waits);
        testClock.advance(step);
        left -= step;
      }
    },
  });
}

/** A status is not of one moment, so it counts only if the log has not grown since the one before. */
async function settle(app: Pick<App, 'status'>, closing: AbortSignal, { workers = true }: AppOptions): Promise<Status> {
  if (workers !== true) throw new IndexTableError('invalid-setup', 'An app settles only with "workers: true"');
  for (let settledAt: Status['head'] | undefined; ;) {
    const status = await app.status();
    closing.throwIfAborted();
    const isSettled = [...status.projections, ...status.reactions].every(({ state }) => !UNSETTLED.includes(state));
    if (isSettled && status.head === settledAt) return status;
    settledAt = isSettled ? status.head : undefined;
    if (!isSettled) await setTimeout(POLL_MS);
  }
}
