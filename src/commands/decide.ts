import { randomUUID } from 'node:crypto';
import { hasCode, IndexTableError, messageOf } from '../errors.js';
import type { DecidedEvent } from '../events/define-events.js';
import { toStoredForm } from '../events/stored-form.js';
import { checkEventSize, toJson } from '../events/to-json.js';
import { currentVersionOf, schemaOfVersion } from '../events/versioned.js';
import { limits } from '../limits.js';
import type { LogEvent, Metadata, NewEvent } from '../log/event-log.js';
import type { Schema } from '../schemas/schema.js';
import { freezeJson, thaw } from '../values/freeze.js';
import { fieldOf, isList, kindOf } from '../values/plain-data.js';
import type { Aggregate, Command, DecideContext } from './define-aggregate.js';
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
  readonly limit: { readonly signal: AbortSignal };
  /** Of the chain of reactions that sent it. */
  readonly depth?: number;
  /** Only under a test's clock. */
  readonly recordedAt?: number;
}

export interface Decision {
  readonly events: readonly NewEvent[];
  /** The state after them, but for what only the log can give: their positions and exact time. */
  readonly next: StreamState;
}

const NO_METADATA: Metadata = Object.freeze({});

/** A class, as a getter in an object literal is made anew for every command. */
class Context implements DecideContext {
  readonly #limit: Request['limit'];

  constructor(
    readonly now: Date,
    readonly services: unknown,
    readonly metadata: Metadata,
    limit: Request['limit'],
  ) {
    this.#limit = limit;
  }

  get signal(): AbortSignal {
    return this.#limit.signal;
  }
}

/** Runs a command on a state, and checks that each event it gives could be read and folded once stored. No I/O. */
export async function decide(request: Request, loaded: StreamState): Promise<Decision> {
  const { aggregate, command, stream, eventId, depth, recordedAt = Date.now() } = request;
  const now = new Date(recordedAt);
  const metadata = request.metadata ? freezeJson(JSON.parse(request.metadata) as Metadata) : NO_METADATA;
  // After a conflict it runs again, and must not meet what it did to the input the first time.
  const input = thaw(request.input);
  let decided: unknown;
  try {
    decided = await command.decide(loaded.state, input, new Context(now, request.services, metadata, request.limit));
  } catch (cause) {
    throw cause instanceof IndexTableError ? cause : commandFailed(command, messageOf(cause), cause);
  }
  if (!isList(decided)) throw commandFailed(command, `decide returned ${kindOf(decided)}, not an array of events`);

  const events: NewEvent[] = [];
  const drafts: LogEvent[] = [];
  const claimedBy = aggregate.rules.length > 0 ? aggregate.digest() : undefined;
  let total = 0;
  for (const event of decided as readonly (DecidedEvent | undefined)[]) {
    const schema = event && fieldOf(aggregate.events, event.type);
    if (!schema) throw commandFailed(command, `decide returned the unknown event type ${JSON.stringify(event?.type)}`);
    const { type } = event;
    const [id, version] = [eventId?.(events.length) ?? randomUUID(), currentVersionOf(schema)];
    const { data, json } = storedDataOf(event, schemaOfVersion(schema, version), stream);
    const bytes = checkEventSize(`Event ${type}`, json, request.metadata);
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
      data,
      metadata,
    };
    events.push({
      id,
      type,
      version,
      data: json,
      metadata: request.metadata,
      claimedBy,
      depth,
      recordedAt: request.recordedAt,
    });
    drafts.push(draft);
    if ((total += bytes + stream.length + 100) > limits.commandBytes) {
      throw new IndexTableError('too-large', `A command's events may have at most ${limits.commandBytes} bytes in all`);
    }
  }
  return { events, next: evolve(aggregate, loaded, drafts) };
}

function storedDataOf(
  { type, data: given }: DecidedEvent,
  schema: Schema,
  stream: string,
): { data: unknown; json: string } {
  const json = toJson(`Event ${type}`, given);
  checkEventSize(`Event ${type}`, json);
  try {
    const parsed: unknown = JSON.parse(json);
    const data = toStoredForm(schema, parsed);
    return { data, json: data === parsed ? json : toJson(`Event ${type}`, data) };
  } catch (cause) {
    if (hasCode(cause, 'too-large')) throw cause;
    const message = `Event ${type} for stream ${JSON.stringify(stream)} does not fit its schema: ${messageOf(cause)}`;
    throw new IndexTableError('invalid-event', message, { cause, details: { type, stream } });
  }
}

export function commandFailed({ name }: Command, problem: string, cause?: unknown): IndexTableError {
  return new IndexTableError('handler-failed', `Command ${name} failed: ${problem}`, {
    cause,
    details: { command: name },
  });
}
