import { hash as hashOf } from 'node:crypto';
import { v5 as uuidOfName } from 'uuid';
import { z } from 'zod';
import type { Dispatched } from '../commands/dispatch-options.js';
import { IndexTableError } from '../errors.js';
import { readEvent, streamIdOf } from '../events/read-event.js';
import { limits } from '../limits.js';
import type { LogEvent } from '../log/event-log.js';
import { anObject, checkOptions, optionsOf, unknownName } from '../schemas/check-options.js';
import { thaw } from '../values/freeze.js';
import type { Reaction } from './define-reaction.js';
import type { ReactionContext, ScheduleOptions, SendOptions } from './reaction-types.js';
import type { Outgoing, Sender, SendLimit } from './sender.js';
import { timerIn } from './timer.js';

const NAMESPACE = '3c9a1f52-7e0d-4b6a-9f43-5d28c1b7e6a0';

const expectedOfDispatch = optionsOf({
  key: z
    .union([z.string().max(limits.nameLength), z.number()])
    .optional()
    .describe('text or a number'),
  metadata: anObject.optional(),
});
const expectedOfSchedule = expectedOfDispatch.extend({ at: z.date().describe('a valid Date') });

/** What every handler of an app is given. */
export interface Surroundings extends Pick<ReactionContext, 'load' | 'query' | 'services'> {
  readonly sender: Sender;
}

/** One try at an event's handler, or at a timer's command. */
export class Attempt implements SendLimit {
  endedBy: IndexTableError | undefined;
  /** Set for a failure that no further try can cure. */
  lastingFailure: IndexTableError | undefined;
  private readonly stop = new AbortController();
  private readonly counts = new Map<string, number>();
  private readonly sending = new Set<Promise<unknown>>();
  private fail: ((reason: unknown) => void) | undefined;

  constructor(
    private readonly reaction: Reaction,
    private readonly event: LogEvent,
    private readonly surroundings: Surroundings,
  ) {}

  get timeout(): number {
    return this.reaction.timeout;
  }

  get signal(): AbortSignal {
    return this.stop.signal;
  }

  /** The same for every try at the event, in any log. */
  get key(): string {
    return uuidOfName(this.identity(), NAMESPACE);
  }

  /** Ends at the timeout, whether or not the handler does. */
  run(): Promise<void> {
    const { timeout } = this;
    const timedOut = (): void => this.end(new IndexTableError('timeout', `It did not finish within ${timeout} ms`));
    const timer = setTimeout(timedOut, timeout);
    const ended = new Promise<void>((resolve, reject) => void this.work().then(resolve, (this.fail = reject)));
    return ended.finally(() => clearTimeout(timer));
  }

  end(reason: IndexTableError): void {
    this.endedBy ??= reason;
    this.fail?.(reason);
    this.stop.abort(reason);
  }

  private async work(): Promise<void> {
    const { reaction, event } = this;
    if (timerIn(event)) return this.surroundings.sender.fire(event, this);
    const handling = reaction.handlers.get(event.type);
    const category = reaction.categories
      .filter((each) => event.stream.startsWith(`${each}-`))
      .sort()
      .at(-1);
    const streamId = category ? event.stream.slice(category.length + 1) : streamIdOf(event.stream);
    // A copy, so that the next try does not meet what this one did to the data.
    const recorded = handling && readEvent({ ...event, data: thaw(event.data) }, handling, streamId);
    if (recorded) await handling.source(recorded, new Context(this, this.surroundings));
    // A send that the handler did not wait for must not fail unseen.
    while (this.sending.size > 0) await Promise.all(this.sending);
    if (this.lastingFailure) throw this.lastingFailure;
  }

  private identity(...parts: readonly (string | number)[]): string {
    return JSON.stringify([this.reaction.name, this.event.stream, this.event.id, ...parts]);
  }

  readonly dispatch = (command: string, input: unknown, options?: SendOptions): Promise<Dispatched> =>
    this.track(async () => {
      if (options !== undefined) checkOptions('dispatch', options, expectedOfDispatch, 'invalid-input');
      const outgoing = this.outgoing(command, input, options);
      if (outgoing.depth > limits.reactionDepth) throw (this.lastingFailure = tooDeep(outgoing));
      return this.surroundings.sender.dispatch(outgoing, this);
    });

  readonly schedule = (command: string, input: unknown, options: ScheduleOptions): Promise<void> =>
    this.track(async () => {
      checkOptions('schedule', options, expectedOfSchedule, 'invalid-input');
      const outgoing = this.outgoing(command, input, options);
      return this.surroundings.sender.schedule(this.reaction.name, this.event, outgoing, options.at, this);
    });

  private outgoing(command: string, input: unknown, { key, metadata }: SendOptions = {}): Outgoing {
    const { reaction, event, counts } = this;
    if (!reaction.commands.includes(command)) {
      throw unknownName(`Reaction "${reaction.name}"`, 'command', command, reaction.commands);
    }
    const count = counts.get(command) ?? 0;
    if (key === undefined) counts.set(command, count + 1);
    // Another function than users' keys are hashed with, so that none of those can take a send's place.
    const hash = hashOf('sha1', this.identity(command, key === undefined ? count : String(key))).slice(0, 32);
    const ids = { $correlationId: event.metadata.$correlationId ?? event.id, $causationId: event.id };
    return {
      command,
      input,
      hash,
      cause: event.id,
      source: event.stream,
      depth: (event.depth ?? 0) + 1,
      metadata: { ...metadata, ...ids },
    };
  }

  private track<Result>(send: () => Promise<Result>): Promise<Result> {
    const sent = send();
    const forget = (): void => void this.sending.delete(sent);
    this.sending.add(sent);
    sent.then(forget, forget);
    return sent;
  }
}

/** A class, so that the key and the signal are made only for a handler that asks for them. */
class Context implements ReactionContext {
  readonly dispatch: ReactionContext['dispatch'];
  readonly schedule: ReactionContext['schedule'];
  readonly load: ReactionContext['load'];
  readonly query: ReactionContext['query'];
  readonly services: unknown;
  readonly #attempt: Attempt;

  constructor(attempt: Attempt, surroundings: Surroundings) {
    ({ dispatch: this.dispatch, schedule: this.schedule } = attempt);
    ({ load: this.load, query: this.query, services: this.services } = surroundings);
    this.#attempt = attempt;
  }

  get key(): string {
    return this.#attempt.key;
  }

  get signal(): AbortSignal {
    return this.#attempt.signal;
  }
}

function tooDeep({ command, metadata }: Outgoing): IndexTableError {
  return new IndexTableError(
    'too-large',
    `A chain of reactions has reached its greatest depth, ${limits.reactionDepth}, so ${command} was not sent. ` +
      `Does it feed itself? Its correlation id is ${JSON.stringify(metadata.$correlationId)}`,
  );
}
