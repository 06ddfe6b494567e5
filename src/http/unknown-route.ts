import type { FastifyRequest } from 'fastify';
import type { AppDefinition } from '../app/define-app.js';
import { namesOf, unknownName } from '../schemas/check-options.js';
import type { Operation } from './operation.js';
import { Refusal } from './problem.js';

export function noSuchRoute({ method }: FastifyRequest): Refusal {
  return new Refusal(404, `No ${method} route has this path. /openapi.json lists the routes`);
}

/** Says which name in a path under /commands or /projections is wrong, if one is. */
export function unknownNameIn(path: string, { aggregates, projections }: AppDefinition): Error | undefined {
  const [, area, name = '', part, index = ''] = path.split('/');
  if (area === 'commands') {
    const commands = namesOf(aggregates.flatMap((aggregate) => aggregate.commands));
    return commands.includes(name) ? undefined : unknownName('The app', 'command', name, commands);
  }
  const indexes = projections.find((projection) => projection.name === name)?.indexes;
  if (!indexes) return unknownName('The app', 'projection', name, namesOf(projections));
  if (part !== 'indexes' || indexes.has(index)) return undefined;
  return unknownName(`Projection "${name}"`, 'index', index, indexes.keys());
}

export function methodOf(path: string, operations: readonly Operation[]): string | undefined {
  return operations.find((each) => each.path === path.replace(/\/rows\/.*/s, '/rows/{id}'))?.method;
}
