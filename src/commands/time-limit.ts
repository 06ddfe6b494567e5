import { aborted, IndexTableError } from '../errors.js';

const DEFAULT_TIMEOUT_MS = 30_000;
/** A command that lost a race this recently ran out of time because of other writers. */
const CONTENDED_MS = 1_000;

/** Ends one command at its timeout or its caller's signal, with an error that says whether it may have taken effect. */
export class TimeLimit {
  /** Known once the input is checked. */
  stream: string | undefined;
  private isAppending = false;
  private conflictedAt = -Infinity;
  private error: IndexTableError | undefined;
  private controller: AbortController | undefined;
  private readonly racers: ((error: IndexTableError) => void)[] = [];
  private readonly timer: NodeJS.Timeout;
  private readonly onAbort = (): void => this.end(aborted(this.callerSignal as AbortSignal));

  constructor(
    private readonly command: string,
    timeout = DEFAULT_TIMEOUT_MS,
    private readonly callerSignal?: AbortSignal,
  ) {
    this.timer = setTimeout(() => this.end(this.timedOut(timeout)), timeout);
    if (callerSignal?.aborted) this.onAbort();
    else callerSignal?.addEventListener('abort', this.onAbort);
  }

  /** Made on demand: most commands never ask, and making one takes longer than deciding. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.error) this.controller.abort(this.error);
    return this.controller.signal;
  }

  /** Starts the work unless the command has ended, and stops waiting for it when that happens. */
  race<Result>(work: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.check();
      this.racers.push(reject);
      work().then(resolve, reject);
    });
  }

  check(): void {
    if (this.error) throw this.error;
  }

  /** Call it just before an append, which then must not start unless it returns. */
  appending(): void {
    this.check();
    this.isAppending = true;
  }

  conflicted(): void {
    this.isAppending = false;
    this.conflictedAt = performance.now();
  }

  end(reason: IndexTableError): void {
    if (this.error) return;
    const message = `Command ${this.command} was cut off while its events were on their way to the log`;
    this.error = this.isAppending ? new IndexTableError('outcome-unknown', message, { cause: reason }) : reason;
    for (const reject of this.racers) reject(this.error);
    this.controller?.abort(this.error);
  }

  clear(): void {
    clearTimeout(this.timer);
    this.callerSignal?.removeEventListener('abort', this.onAbort);
  }

  private timedOut(timeout: number): IndexTableError {
    const { command, stream } = this;
    const details = { command, ...(stream !== undefined && { stream }) };
    if (performance.now() < this.conflictedAt + CONTENDED_MS) {
      const message = `Other writers kept changing stream ${JSON.stringify(stream)}`;
      return new IndexTableError('revision-conflict', message, { details });
    }
    const message = `Command ${command} did not finish within ${timeout} ms, and has not taken effect`;
    return new IndexTableError('timeout', message, { details });
  }
}
