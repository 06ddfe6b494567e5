import type { IncomingHttpHeaders } from 'node:http';
import type { DispatchOptions } from '../../commands/dispatch-options.js';
import { IndexTableError } from '../../errors.js';
import { limits } from '../../limits.js';
import { parseInteger } from '../../queries/text-query.js';
import type { Context, Operation } from '../operation.js';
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
    aggregate.commands.map(({ name, input }): Operation => {
      return {
        id: `dispatch.${name}`,
        method: 'POST',
        path: `/commands/${name}`,
        summary: `Dispatch ${name} to a ${aggregate.name}`,
        headers,
        body: schemas.adopt(`${name}Input`, input, 'input'),
        answer,
        handle: (request) => app.dispatch(name, request.body, optionsOf(request.headers)),
      };
    }),
  );
}

function optionsOf(all: IncomingHttpHeaders): DispatchOptions {
  const sent = all as Partial<Record<Lowercase<keyof typeof headers>, string>>;
  const revision = sent['expected-revision'];
  const given = sent['command-timeout'];
  const timeout = given === undefined ? undefined : parseInteger('Command-Timeout', given);
  if (timeout !== undefined && timeout > limits.httpWaitMs) {
    throw new IndexTableError('invalid-input', `"Command-Timeout" may be at most ${limits.httpWaitMs} ms`);
  }
  return {
    timeout,
    idempotencyKey: sent['idempotency-key'],
    expectedRevision: revision === undefined ? undefined : parseInteger('Expected-Revision', revision),
    correlationId: sent['correlation-id'],
    causationId: sent['causation-id'],
  };
}
