import type { AppDefinition } from '../app/define-app.js';
import { namesOf, unknownName } from '../schemas/check-options.js';
import type { Operation } from './operation.js';
import { Refusal } from './problem.js';

export function noSuchRoute(method: string): Refusal {
  return new Refusal(404, `No ${method} route has this path. /openapi.json lists the routes`);
}

/** The paths whose next part is one of the app's own names. */
export const AREAS = ['/commands/', '/aggregates/', '/projections/', '/reactions/'];

/** Why no operation takes a request. */
export function refusalOf(method: string, path: string, operations: readonly Operation[], app: AppDefinition): Error {
  if (!AREAS.some((area) => path.startsWith(area))) return noSuchRoute(method);
  const allow = operations.find((each) => each.path === path.replace(/\/rows\/.*/s, '/rows/{id}'))?.method;
  if (allow && allow !== method) return new Refusal(405, `This route takes ${allow}`, { allow });
  return unknownNameIn(path, app) ?? noSuchRoute(method);
}

/** Says which name in a path under /commands, /aggregates, /projections or /reactions is wrong, if one is. */
function unknownNameIn(path: string, { aggregates, projections, reactions }: AppDefinition): Error | undefined {
  const [, area, name = '', part, table = ''] = path.split('/');
  if (area === 'commands') {
    const commands = namesOf(aggregates.flatMap((aggregate) => aggregate.commands));
    return commands.includes(name) ? undefined : unknownName('The app', 'command', name, commands);
  }
  if (area === 'aggregates' || area === 'reactions') {
    const names = namesOf(area === 'aggregates' ? aggregates : reactions);
    return names.includes(name) ? undefined : unknownName('The app', area.slice(0, -1), name, names);
  }
  const projection = projections.find((each) => each.name === name);
  if (!projection) return unknownName('The app', 'projection', name, namesOf(projections));
  if (part !== 'indexes' && part !== 'totals') return undefined;
  if (projection[part].has(table)) return undefined;
  return unknownName(`Projection "${name}"`, part === 'indexes' ? 'index' : part, table, projection[part].keys());
}
