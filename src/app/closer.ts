import pTimeout from 'p-timeout';
import type { Membership } from '../cluster/membership.js';
import type { Supervisor } from '../cluster/supervisor.js';
import type { Dispatcher } from '../commands/dispatcher.js';
import type { UniqueRules } from '../commands/unique-rules.js';
import { aborted, IndexTableError, messageOf } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import type { ReactionWorkers } from '../reactions/reaction-workers.js';
import type { Store } from '../store/store.js';
import { listOf } from '../values/plain-data.js';

/** During an outage, closing waits no longer than this for each of its steps. */
const STEP_MS = 10_000;

/** Lets what is under way finish, hands the leases over, and closes the adapters. */
export class Closer {
  private readonly longWork = new Set<Promise<unknown>>();
  private closed: Promise<void> | undefined;

  constructor(
    private readonly closing: AbortController,
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly supervisor: Supervisor,
    private readonly dispatcher: Dispatcher,
    private readonly rules: UniqueRules,
    private readonly reactions: ReactionWorkers,
  ) {}

  get signal(): AbortSignal {
    return this.closing.signal;
  }

  /** Runs work that ends early when its caller's signal aborts or the app closes. */
  async run<Result>(own: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    this.signal.throwIfAborted();
    const running = this.membership.during(() => work(AbortSignal.any([this.signal, ...listOf(own)])));
    this.longWork.add(running);
    try {
      return await running;
    } catch (error) {
      throw own?.aborted ? aborted(own) : error;
    } finally {
      this.longWork.delete(running);
    }
  }

  /** Throws in the end if a step failed. */
  close(): Promise<void> {
    return (this.closed ??= this.closeOnce());
  }

  private async closeOnce(): Promise<void> {
    const reason = new IndexTableError('closed', 'The app is closed');
    this.closing.abort(reason);
    const failures: string[] = [];
    const step = (name: string, run: Promise<unknown>): Promise<unknown> =>
      pTimeout(run, { milliseconds: STEP_MS, message: `no end within ${STEP_MS} ms` }).catch((error) =>
        failures.push(`${name}: ${messageOf(error)}`),
      );

    await Promise.all([
      // In this order, as a handler that is under way may send more commands.
      this.reactions.finish(STEP_MS, reason).then(() => this.dispatcher.finish(STEP_MS, reason)),
      step('ending long work', Promise.allSettled(this.longWork)),
    ]);
    this.log.stopRepairs?.();
    // It holds no lease, and the next start does again what is cut short. So it need not finish its reads.
    const scanningKeys = this.rules.stop();
    await step('stopping the workers', this.supervisor.stop());
    await step('handing the leases over', this.membership.leave());
    await step('closing the log', this.log.close());
    await this.store.close();
    await step('ending the scan of unique keys', scanningKeys);
    if (failures.length === 0) return;
    throw new IndexTableError('unavailable', `The app is closed, but not in good order. ${failures.join('. ')}`);
  }
}
