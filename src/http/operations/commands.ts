import { checkDispatchOptions, type DispatchOptions } from '../../commands/dispatch-options.js';
import { parseInput } from '../../commands/parse-input.js';
import { IndexTableError } from '../../errors.js';
import { digest } from '../../keys/key-codec.js';
import { limits } from '../../limits.js';
import { parseInteger } from '../../queries/text-query.js';
import type { Call, Caller, Context, Operation } from '../operation.js';
import { described, integer, object, text } from '../schemas.js';

const headers = {
  'Idempotency-Key': described(text, 'A command sent again with the same key takes effect once'),
  'Expected-Revision': described(integer, 'Refuses the command unless its stream is at this revision; -1 for none'),
  'Command-Timeout': described(integer, 'The longest wait for an outcome in ms, up to 60000; 30000 by default'),
  'Correlation-Id': described(text, 'Stored in the metadata as $correlationId'),
  'Causation-Id': described(text, 'Stored in the metadata as $causationId'),
};

export function commandOperations({ app, schemas }: Context): Operation[] {
  const answer = schemas.add('Dispatched', object({ position: text, stream: text, revision: integer }));
  return app.definition.aggregates.flatMap((aggregate) =>
    aggregate.commands.map((command): Operation => {
      const { name, input } = command;
      return {
        id: `dispatch.${name}`,
        method: 'POST',
        path: `/commands/${name}`,
        summary: `Dispatch ${name} to a ${aggregate.name}`,
        headers,
        body: schemas.adopt(`${name}Input`, input, 'input'),
        answer,
        kind: 'command',
        async subjectOf({ body }) {
          const parsed = await parseInput(aggregate, command, body);
          return { input: parsed.input, id: parsed.stream.slice(`${aggregate.name}-`.length) };
        },
        handle: (call) => app.dispatch(name, call.body, optionsOf(call)),
      };
    }),
  );
}

function optionsOf(call: Call): DispatchOptions {
  const sent = (name: Lowercase<keyof typeof headers>): string | undefined => call.header(name);
  const [revision, given] = [sent('expected-revision'), sent('command-timeout')];
  const timeout = given === undefined ? undefined : parseInteger('Command-Timeout', given);
  if (timeout !== undefined && timeout > limits.httpWaitMs) {
    throw new IndexTableError('invalid-input', `"Command-Timeout" may be at most ${limits.httpWaitMs} ms`);
  }
  const options = {
    timeout,
    idempotencyKey: sent('idempotency-key'),
    expectedRevision: revision === undefined ? undefined : parseInteger('Expected-Revision', revision),
    correlationId: sent('correlation-id'),
    causationId: sent('causation-id'),
  };
  return call.caller ? optionsFor(call.caller, options) : options;
}

function optionsFor({ user, metadata }: Caller, options: DispatchOptions): DispatchOptions {
  checkDispatchOptions(options);
  const { idempotencyKey, correlationId, causationId } = options;
  if (idempotencyKey !== undefined && user === undefined) {
    throw new IndexTableError('invalid-input', 'Only a caller who is signed in may send an Idempotency-Key');
  }
  return {
    ...options,
    metadata,
    // No header can hold a line feed, so no caller of another server can name this key either.
    idempotencyKey: idempotencyKey && `${digest(String(user))}\n${digest(idempotencyKey)}`,
    correlationId: metadata?.$correlationId === undefined ? correlationId : undefined,
    causationId: metadata?.$causationId === undefined ? causationId : undefined,
  };
}
