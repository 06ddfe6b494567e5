import { IndexTableError } from '../../errors.js';
import { aText, optionsOf } from '../../schemas/check-options.js';
import type { Context, Operation } from '../operation.js';
import { integer, list, object, text } from '../schemas.js';
import { adminOperation, type Target } from './admin-operation.js';

const answer = object({ generations: list(integer), types: list(text) }, ['generations']);

/** It takes the name in its body, as the config may have no such projection or reaction to make a route for. */
export function dropOperation({ app, closing }: Context): Operation {
  const summary = 'Remove what is unused of a projection or a reaction, or all of it if the config no longer has it';
  return adminOperation(
    { id: 'drop', path: '/drop', summary, answer },
    (body) => {
      const { name, kind } = targetIn(body);
      return app.drop(name, { kind, signal: closing });
    },
    optionsOf({ projection: aText, reaction: aText }).partial(),
  );
}

function targetIn({ projection, reaction }: Partial<Record<Target['kind'], string>>): Target {
  if (projection !== undefined && reaction === undefined) return { kind: 'projection', name: projection };
  if (reaction !== undefined && projection === undefined) return { kind: 'reaction', name: reaction };
  throw new IndexTableError('invalid-input', 'The body must have either "projection" or "reaction"');
}
