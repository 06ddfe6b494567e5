import assert from 'node:assert/strict';
import { decide, type Request } from '../commands/decide.js';
import type { Aggregate, AggregateBuilder } from '../commands/define-aggregate.js';
import { parseInput } from '../commands/parse-input.js';
import { EMPTY_STREAM } from '../commands/stream-state.js';
import { unknownName } from '../data/check-options.js';
import { hasCode } from '../errors.js';
import type { DecidedEvent, EventSchemas } from '../events/define-events.js';

export interface CommandContext<Services> {
  readonly now?: Date;
  readonly services?: Services;
}

export interface CommandScenario<Events extends EventSchemas, Commands, Services> {
  when<Name extends keyof Commands & string>(
    command: Name,
    input: Commands[Name],
    context?: CommandContext<Services>,
  ): CommandOutcome<Events>;
}

export interface CommandOutcome<Events extends EventSchemas> {
  thenEvents(expected: readonly DecidedEvent<Events>[]): Promise<void>;
  thenRejected(reason?: string | RegExp): Promise<void>;
}

/** Tests a command on one stream's history, with no store. Unique rules span streams, so they need `createTestApp`. */
export function givenStream<Events extends EventSchemas, State, Commands, Services>(
  aggregate: AggregateBuilder<Events, State, Commands, Services>,
  history: readonly DecidedEvent<NoInfer<Events>>[] = [],
): CommandScenario<Events, Commands, Services> {
  return {
    when: (name, input, context = {}) => ({
      async thenEvents(expected) {
        const stored = JSON.parse(JSON.stringify(expected)) as unknown;
        assert.deepEqual(await outcomeOf(aggregate, history, name, input, context), { events: stored });
      },
      async thenRejected(reason = /(?:)/) {
        const outcome = await outcomeOf(aggregate, history, name, input, context);
        if (typeof reason !== 'string' && 'rejected' in outcome) assert.match(outcome.rejected, reason);
        else assert.deepEqual(outcome, { rejected: reason });
      },
    }),
  };
}

async function outcomeOf(
  aggregate: Aggregate,
  history: readonly unknown[],
  name: string,
  given: unknown,
  { now, services }: CommandContext<unknown>,
): Promise<{ events: unknown[] } | { rejected: string }> {
  const names = aggregate.commands.map((each) => each.name);
  const command = aggregate.commands[names.indexOf(name)];
  if (!command) throw unknownName(`Aggregate "${aggregate.name}"`, 'command', name, names);
  const request: Request = { aggregate, command, services, ...(await parseInput(aggregate, command, given)) };
  // The history is checked and folded just as a command's own events are.
  const past = await decide({ ...request, command: { ...command, decide: () => history } }, EMPTY_STREAM, now);
  try {
    const { events } = await decide(request, past.next, now);
    return { events: events.map(({ type, data }) => ({ type, data: JSON.parse(data) as unknown })) };
  } catch (error) {
    if (hasCode(error, 'rejected')) return { rejected: error.message };
    throw error;
  }
}
