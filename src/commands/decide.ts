import { randomUUID } from 'node:crypto';
import { freezeJson } from '../data/freeze.js';
import { fieldOf, isList, kindOf } from '../data/plain-data.js';
import { IndexTableError, messageOf } from '../errors.js';
import type { DecidedEvent } from '../events/define-events.js';
import { readEvent } from '../events/read-event.js';
import { checkEventSize, toJson } from '../events/to-json.js';
import { currentVersionOf } from '../events/versioned.js';
import { limits } from '../limits.js';
import type { LogEvent, Metadata, NewEvent } from '../log/event-log.js';
import type { Aggregate, Command } from './define-aggregate.js';
import { evolve, type StreamState } from './stream-state.js';

export interface Request {
  readonly aggregate: Aggregate;
  readonly command: Command;
  readonly stream: string;
  /** As its schema gave it. */
  readonly input: unknown;
  readonly services: unknown;
  /** JSON text. */
  readonly metadata?: string;
  readonly eventId?: (index: number) => string;
}

export interface Decision {
  readonly events: readonly NewEvent[];
  /** The state after them, but for what only the log can give: their positions and exact time. */
  readonly next: StreamState;
}

/** Runs a command on a state, and checks that each event it gives could be read and folded once stored. No I/O. */
export async function decide(request: Request, loaded: StreamState, now = new Date()): Promise<Decision> {
  const { aggregate, command, stream, input, services, metadata, eventId } = request;
  const recordedAt = now.getTime();
  let decided: unknown;
  try {
    decided = await command.decide(loaded.state, input, { now, services });
  } catch (cause) {
    throw cause instanceof IndexTableError ? cause : commandFailed(command, messageOf(cause), cause);
  }
  if (!isList(decided)) throw commandFailed(command, `decide returned ${kindOf(decided)}, not an array of events`);

  const events: NewEvent[] = [];
  const drafts: LogEvent[] = [];
  let total = 0;
  for (const event of decided as readonly (DecidedEvent | undefined)[]) {
    const schema = event && fieldOf(aggregate.events, event.type);
    if (!schema) throw commandFailed(command, `decide returned the unknown event type ${JSON.stringify(event?.type)}`);
    const { type } = event;
    const data = toJson(`Event ${type}`, event.data);
    const bytes = checkEventSize(`Event ${type}`, data, metadata);
    const [id, version] = [eventId?.(events.length) ?? randomUUID(), currentVersionOf(schema)];
    const revision = loaded.revision + events.length + 1;
    const draft: LogEvent = {
      id,
      stream,
      revision,
      position: '',
      type,
      version,
      recordedAt,
      bytes,
      data: freezeJson<unknown>(JSON.parse(data)),
      metadata: freezeJson(metadata ? (JSON.parse(metadata) as Metadata) : {}),
    };
    // `evolve` checks the types that the aggregate handles.
    if (!aggregate.handlers.has(type)) readEvent(draft, schema, stream);
    events.push({ id, type, version, data, metadata });
    drafts.push(draft);
    if ((total += bytes + stream.length + 100) > limits.commandBytes) {
      throw new IndexTableError('too-large', `A command's events may have at most ${limits.commandBytes} bytes in all`);
    }
  }
  return { events, next: evolve(aggregate, loaded, drafts) };
}

export function commandFailed({ name }: Command, problem: string, cause?: unknown): IndexTableError {
  return new IndexTableError('handler-failed', `Command ${name} failed: ${problem}`, {
    cause,
    details: { command: name },
  });
}
