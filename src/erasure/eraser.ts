import pMap from 'p-map';
import { z } from 'zod';
import type { Turns } from '../async/turns.js';
import type { Membership } from '../cluster/membership.js';
import type { Aggregate } from '../commands/define-aggregate.js';
import { internalAppend } from '../commands/internal-event.js';
import { hasCode, IndexTableError } from '../errors.js';
import { checkName, isInternal } from '../events/names.js';
import type { Readers } from '../events/readers-of.js';
import { limits } from '../limits.js';
import type { Changes } from '../log/amendments/amendment.js';
import type { EventLog } from '../log/event-log.js';
import { namesOf } from '../schemas/check-options.js';
import { listOf } from '../values/plain-data.js';
import { erasedAmong } from './amended-streams.js';
import type { AmendedTables } from './amended-tables.js';
import { checkRedaction } from './check-redaction.js';
import type { Finisher } from './finisher.js';

/** With the longest names, a record still fits one event. */
const STREAMS_PER_RECORD = 250;

export interface EraseOptions {
  /** Only says what would go. */
  readonly dryRun?: boolean;
  /** Ends the call. What it has recorded by then is finished in the background. */
  readonly signal?: AbortSignal;
}

export const amendedSchema = z.object({
  streams: z.array(
    z.object({
      stream: z.string(),
      events: z.int().describe('How many it erases or changes'),
      wasErased: z.boolean().describe('By an earlier call'),
    }),
  ),
  projections: z.array(z.string()).describe("Those of the app's that read one of the streams"),
  dropped: z
    .array(z.object({ projection: z.string(), generation: z.int() }))
    .describe('The generations that no running code can fold again'),
});

/** What an erasure or a redaction takes away. */
export type Amended = z.infer<typeof amendedSchema>;

type Options = EraseOptions & { readonly signal: AbortSignal };

/** Checks and records erasures and redactions, and sees them finished. */
export class Eraser {
  constructor(
    private readonly definition: Readers & { readonly aggregates: readonly Aggregate[] },
    private readonly log: EventLog,
    private readonly turns: Turns,
    private readonly membership: Membership,
    private readonly tables: AmendedTables,
    private readonly finisher: Finisher,
  ) {}

  async erase(given: string | readonly string[], { dryRun, signal }: Options): Promise<Amended> {
    const streams = [...new Set(listOf(given))];
    if (streams.length > limits.erasedStreams) {
      throw new IndexTableError('too-large', `One call may erase at most ${limits.erasedStreams} streams`);
    }
    for (const stream of given === undefined ? [given] : streams) checkName('stream', stream);
    const erased = await erasedAmong(this.log, streams);
    const count = async (stream: string): Promise<Amended['streams'][number]> => {
      const wasErased = erased.has(stream);
      return { stream, events: wasErased ? 0 : await this.countEvents(stream), wasErased };
    };
    const counts = await pMap(streams, count, { concurrency: STREAMS_PER_RECORD, signal });
    const plan = await this.plan(
      counts,
      streams.filter((stream) => !erased.has(stream)),
    );
    const record = async (): Promise<void> => {
      for (let from = 0; from < streams.length; from += STREAMS_PER_RECORD) {
        while (!(await this.recordErasure(streams.slice(from, from + STREAMS_PER_RECORD)))) signal.throwIfAborted();
      }
    };
    if (!dryRun) await this.finisher.run(record, signal);
    return plan;
  }

  async redact(stream: string, given: Changes, { dryRun, signal }: Options): Promise<Amended> {
    const { log, definition } = this;
    checkName('stream', stream);
    if (!log.purger.rewrites) {
      const remedy = 'Keep personal data in a stream of its own, and erase that';
      throw new IndexTableError('invalid-input', `EventStoreDB cannot change an event, so it cannot redact. ${remedy}`);
    }
    let checked = await checkRedaction(log, definition, stream, given);
    const plan = await this.plan(
      [{ stream, events: checked.events, wasErased: false }],
      checked.events > 0 ? [stream] : [],
    );
    const record = async (): Promise<void> => {
      for (; checked.events > 0; checked = await checkRedaction(log, definition, stream, given)) {
        signal.throwIfAborted();
        const marker = internalAppend(stream, checked, 'Redacted', {});
        if (
          await unlessInDoubt(
            log.purger.record({ kind: 'redact', streams: [stream], changes: checked.changes }, [marker]),
          )
        )
          return;
      }
    };
    // This process's commands wait for the record, or a busy stream would move on before every try.
    if (!dryRun) await this.finisher.run(() => this.turns.take([stream], record), signal);
    return plan;
  }

  /** False if it must be tried again. */
  private async recordErasure(some: readonly string[]): Promise<boolean> {
    const erased = await erasedAmong(this.log, some);
    const streams = some.filter((stream) => !erased.has(stream));
    const markers = streams.map((stream) => internalAppend(stream, 'any', 'Erased', {}));
    return streams.length === 0 || unlessInDoubt(this.log.purger.record({ kind: 'erase', streams }, markers));
  }

  private async countEvents(stream: string): Promise<number> {
    let count = 0;
    for await (const events of this.log.readStream(stream))
      count += events.filter(({ type }) => !isInternal(type)).length;
    return count;
  }

  private async plan(streams: Amended['streams'], changed: readonly string[]): Promise<Amended> {
    const view = await this.membership.refresh();
    const old = view.alive.find(({ projections }) => projections.some(({ needs }) => !needs));
    if (old) {
      throw new IndexTableError(
        'not-ready',
        `Process ${old.id} runs indextable 0.1.0, which knows no erasure. Stop it first`,
      );
    }
    const dropped = changed.length > 0 ? this.tables.unfoldableIn(view) : [];
    return {
      streams,
      projections: namesOf(this.tables.readersOf(changed)),
      dropped: dropped.map(({ projection, number }) => ({ projection, generation: number })),
    };
  }
}

/** A second look at the log shows whether the record has landed, or whether another call has got there first. */
function unlessInDoubt(recording: Promise<boolean>): Promise<boolean> {
  return recording.catch((error: Error) =>
    hasCode(error, 'outcome-unknown', 'stream-deleted') ? false : Promise.reject(error),
  );
}
