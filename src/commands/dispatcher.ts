import type { Report } from '../activity.js';
import type { Turns } from '../async/turns.js';
import { unknownName } from '../data/check-options.js';
import { IndexTableError } from '../errors.js';
import { toJson } from '../events/to-json.js';
import { limits } from '../limits.js';
import type { EventLog, Metadata } from '../log/event-log.js';
import { traceCommand } from '../tracing.js';
import type { Aggregate, Command } from './define-aggregate.js';
import { checkDispatchOptions, metadataOf, type Dispatched, type DispatchOptions } from './dispatch-options.js';
import type { Executor } from './executor.js';
import { IdempotencyKey } from './idempotency.js';
import { parseInput } from './parse-input.js';
import type { UniqueRules } from './unique-rules.js';

interface Route {
  readonly aggregate: Aggregate;
  readonly command: Command;
}

/** Admits commands: finds the aggregate, checks the input, and lets one command at a time work on a stream. */
export class Dispatcher {
  private readonly routes = new Map<string, Route>();
  private readonly pending = new Set<Promise<unknown>>();

  constructor(
    aggregates: readonly Aggregate[],
    private readonly services: unknown,
    private readonly log: EventLog,
    private readonly turns: Turns,
    private readonly executor: Executor,
    private readonly rules: UniqueRules,
    private readonly report: Report,
  ) {
    for (const aggregate of aggregates) {
      for (const command of aggregate.commands) this.routes.set(command.name, { aggregate, command });
    }
  }

  async dispatch(name: string, input: unknown, options?: DispatchOptions): Promise<Dispatched> {
    const route = this.routes.get(name);
    if (!route) throw unknownName('dispatch', 'command', name, this.routes.keys());
    const startedAt = performance.now();
    const running = traceCommand(name, (cause) => this.run(route, input, options, cause));
    this.pending.add(running);
    try {
      const result = await running;
      this.report({ type: 'command', name, outcome: 'ok', ms: performance.now() - startedAt });
      return result;
    } catch (error) {
      const outcome = error instanceof IndexTableError ? error.code : 'handler-failed';
      this.report({ type: 'command', name, outcome, ms: performance.now() - startedAt });
      throw error;
    } finally {
      this.pending.delete(running);
    }
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.pending);
  }

  private async run(
    { aggregate, command }: Route,
    given: unknown,
    options?: DispatchOptions,
    cause?: Metadata,
  ): Promise<Dispatched> {
    if (this.pending.size >= limits.queuedCommands) {
      throw new IndexTableError('overloaded', `${limits.queuedCommands} commands are already waiting`);
    }
    if (options !== undefined) checkDispatchOptions(options);
    const own = options && metadataOf(options);
    const fields = cause ? { ...own, ...cause } : own;
    const metadata = fields && toJson('The metadata', fields);
    const { input, stream } = await parseInput(aggregate, command, given);
    const idempotencyKey = options?.idempotencyKey;
    const key = idempotencyKey ? new IdempotencyKey(this.log, idempotencyKey, command.name, given) : undefined;
    const execution = {
      aggregate,
      command,
      stream,
      input,
      metadata,
      key,
      services: this.services,
      expectedRevision: options?.expectedRevision,
      eventId: key?.eventId.bind(key),
    };
    await this.rules.enforce(aggregate);
    return this.turns.take([stream], () => this.executor.execute(execution));
  }
}
