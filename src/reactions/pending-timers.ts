import pMap from 'p-map';
import { z } from 'zod';
import { aLimit, DEFAULT_LIMIT } from '../history/first-page.js';
import { aCursor } from '../history/row-history.js';
import type { EventLog } from '../log/event-log.js';
import type { Page } from '../queries/query-types.js';
import { checkOptions, optionsOf } from '../schemas/check-options.js';
import type { Store } from '../store/store.js';
import type { Reaction } from './define-reaction.js';
import { timerIn } from './timer.js';
import { TimerIndex } from './timer-index.js';

const READS_AT_ONCE = { concurrency: 128 };

export const pendingTimerSchema = z.object({
  at: z.string().describe('When it is due, as ISO text'),
  command: z.string(),
  stream: z.string().nullable().describe('The one that its command is for'),
  source: z.string().nullable().describe('The stream whose event set it'),
});

export type PendingTimer = z.infer<typeof pendingTimerSchema>;

export const timerPaging = optionsOf({
  limit: aLimit,
  cursor: aCursor,
});

export type TimerPaging = z.infer<typeof timerPaging>;

/** Lists the timers that a reaction's worker has taken in, and not yet begun to fire. */
export class PendingTimers {
  constructor(
    private readonly store: Store,
    private readonly log: EventLog,
  ) {}

  async page({ name }: Reaction, options: TimerPaging): Promise<Page<PendingTimer>> {
    checkOptions('timers', options, timerPaging, 'invalid-input');
    const { streams, cursor } = await new TimerIndex(this.store, name).page(
      options.cursor,
      options.limit ?? DEFAULT_LIMIT,
    );
    return { items: (await pMap(streams, (stream) => this.read(stream), READS_AT_ONCE)).flat(), cursor };
  }

  /** None, if it has been erased since the index was read. */
  private async read(stream: string): Promise<PendingTimer[]> {
    for await (const [event] of this.log.readStream(stream)) {
      const timer = event && timerIn(event);
      if (!timer) continue;
      const { at, command, target = null, source = null } = timer;
      return [{ at: new Date(at).toISOString(), command, stream: target, source }];
    }
    return [];
  }
}
