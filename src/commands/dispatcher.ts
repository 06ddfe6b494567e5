import pTimeout from 'p-timeout';
import type { Activities } from '../activity.js';
import type { TestClock } from '../async/test-clock.js';
import type { Turns } from '../async/turns.js';
import { IndexTableError } from '../errors.js';
import { toJson } from '../events/to-json.js';
import { limits } from '../limits.js';
import type { EventLog, Metadata } from '../log/event-log.js';
import { unknownName } from '../schemas/check-options.js';
import { traceCommand } from '../tracing.js';
import type { Aggregate, Command } from './define-aggregate.js';
import { checkDispatchOptions, metadataOf, type Dispatched, type DispatchOptions } from './dispatch-options.js';
import type { Executor } from './executor.js';
import { IdempotencyKey, type Send } from './idempotency.js';
import { parseInput } from './parse-input.js';
import { TimeLimit } from './time-limit.js';

const LONG_QUEUE = 1_000;

interface Route {
  readonly aggregate: Aggregate;
  readonly command: Command;
}

/** Admits commands: finds the aggregate, checks the input, and lets one command at a time work on a stream. */
export class Dispatcher {
  private readonly routes = new Map<string, Route>();
  private readonly pending = new Map<TimeLimit, Promise<unknown>>();
  /** Commands that wait for their turn or have it. One that has timed out is counted until its turn has passed. */
  private readonly queued = { inAll: 0, byStream: new Map<string, number>() };

  constructor(
    aggregates: readonly Aggregate[],
    private readonly services: unknown,
    private readonly log: EventLog,
    private readonly turns: Turns,
    private readonly executor: Executor,
    private readonly activities: Activities,
    private readonly testClock: TestClock | undefined,
  ) {
    for (const aggregate of aggregates) {
      for (const command of aggregate.commands) this.routes.set(command.name, { aggregate, command });
    }
  }

  has(name: string): boolean {
    return this.routes.has(name);
  }

  /** The stream that a command is for. Throws what `dispatch` would for this input. */
  async streamOf(name: string, input: unknown): Promise<string> {
    const { aggregate, command } = this.routeOf(name);
    return (await parseInput(aggregate, command, input)).stream;
  }

  async dispatch(name: string, input: unknown, options?: DispatchOptions, send?: Send): Promise<Dispatched> {
    const route = this.routeOf(name);
    const startedAt = performance.now();
    let limit: TimeLimit | undefined;
    try {
      if (options !== undefined) checkDispatchOptions(options);
      const own = (limit = new TimeLimit(name, options?.timeout, options?.signal));
      const running = traceCommand(name, (cause) => own.race(() => this.run(route, input, own, options, send, cause)));
      this.pending.set(limit, running);
      const result = await running;
      this.activities.report({ type: 'command', name, outcome: 'ok', ms: performance.now() - startedAt });
      return result;
    } catch (error) {
      const outcome = error instanceof IndexTableError ? error.code : 'handler-failed';
      this.activities.report({ type: 'command', name, outcome, ms: performance.now() - startedAt });
      throw error;
    } finally {
      if (limit && this.pending.delete(limit)) limit.clear();
    }
  }

  /** Gives the commands under way some time, and then ends those that are left. */
  async finish(graceMs: number, reason: IndexTableError): Promise<void> {
    await pTimeout(Promise.allSettled(this.pending.values()), { milliseconds: graceMs, message: false });
    for (const limit of this.pending.keys()) limit.end(reason);
  }

  private routeOf(name: string): Route {
    const route = this.routes.get(name);
    if (!route) throw unknownName('dispatch', 'command', name, this.routes.keys());
    return route;
  }

  private async run(
    { aggregate, command }: Route,
    given: unknown,
    limit: TimeLimit,
    options?: DispatchOptions,
    send?: Send,
    cause?: Metadata,
  ): Promise<Dispatched> {
    const own = options && metadataOf(options);
    const fields = cause ? { ...own, ...cause } : own;
    const metadata = fields && toJson('The metadata', fields);
    const { input, stream } = await parseInput(aggregate, command, given);
    const idempotencyKey = options?.idempotencyKey;
    const key = idempotencyKey
      ? IdempotencyKey.of(this.log, idempotencyKey, command.name, given)
      : send && IdempotencyKey.ofSend(this.log, send);
    const execution = {
      aggregate,
      command,
      stream,
      input,
      metadata,
      key,
      limit,
      services: this.services,
      expectedRevision: options?.expectedRevision,
      eventId: key?.eventId.bind(key),
      depth: send?.depth,
      recordedAt: this.testClock?.now(),
    };
    limit.stream = stream;
    this.admit(stream);
    try {
      return await this.turns.take([stream], () => limit.race(() => this.executor.execute(execution)));
    } finally {
      this.count(stream, -1);
    }
  }

  /** A long queue grows only while it is shorter than the room that is left, so a stuck stream cannot shut others out. */
  private admit(stream: string): void {
    const own = this.queued.byStream.get(stream) ?? 0;
    const room = limits.queuedCommands - this.queued.inAll;
    if (room > (own < LONG_QUEUE ? 0 : own)) return this.count(stream, 1);
    const waiting = room > 0 ? `${own} commands for this stream` : `${this.queued.inAll} commands`;
    throw new IndexTableError('overloaded', `${waiting} are already waiting`, { details: { stream } });
  }

  private count(stream: string, change: 1 | -1): void {
    const own = (this.queued.byStream.get(stream) ?? 0) + change;
    this.queued.inAll += change;
    if (own === 0) this.queued.byStream.delete(stream);
    else this.queued.byStream.set(stream, own);
  }
}
