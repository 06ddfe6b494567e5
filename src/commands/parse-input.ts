import { hasCode, IndexTableError, messageOf } from '../errors.js';
import { checkName, toId } from '../events/names.js';
import { parseAsync } from '../schemas/schema.js';
import { commandFailed } from './decide.js';
import type { Aggregate, Command } from './define-aggregate.js';

/** A command's input as its schema gives it, and the stream that it is for. */
export async function parseInput(
  aggregate: Aggregate,
  command: Command,
  given: unknown,
): Promise<{ input: unknown; stream: string }> {
  try {
    const input = await parseAsync(command.input, given);
    return { input, stream: streamOf(aggregate, command.id(input)) };
  } catch (cause) {
    if (!hasCode(cause, 'invalid-input', 'too-large')) throw commandFailed(command, messageOf(cause), cause);
    throw new IndexTableError(cause.code, `Invalid input for ${command.name}: ${cause.message}`, {
      issues: cause.issues,
    });
  }
}

export function streamOf(aggregate: Aggregate, id: unknown): string {
  if (id === '') throw new IndexTableError('invalid-input', `The id of a ${aggregate.name} may not be empty`);
  const stream = `${aggregate.name}-${toId(id)}`;
  checkName('stream', stream);
  return stream;
}
