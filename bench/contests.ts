import { addedIndex } from './derived/added-index.js';
import { joinedProjecting } from './derived/projecting.js';
import { joinedQueries } from './derived/queries.js';
import { eraseMany, eraseOne } from './erasure/erasing.js';
import { history } from './erasure/history.js';
import { loneCommands, manyCommands, projectedCommands, visibility } from './goals/commands.js';
import { handlerLookups, httpLookups, loneLookups, manyLookups } from './goals/lookups.js';
import { grownLog, importWithIds, largeImport, largeRebuild, plainImport, sparse, storedBytes } from './goals/logs.js';
import { catchUp, rebuild, rebuildFromEventStore, smallRebuild } from './goals/projecting.js';
import { backlog, dispatching, handlerLatency } from './reactions/handling.js';
import { idleTimers } from './reactions/timers.js';
import { neighbours } from './scale/neighbours.js';
import { manyProcesses } from './scale/processes.js';
import type { Contest } from './support/trial.js';
import { costs } from './width/costs.js';
import { shapes } from './width/shapes.js';

export const groups: Record<string, Contest[]> = {
  goals: [
    rebuild,
    smallRebuild,
    catchUp,
    manyCommands,
    projectedCommands,
    loneCommands,
    manyLookups,
    loneLookups,
    httpLookups,
    handlerLookups,
    visibility,
    rebuildFromEventStore,
  ],
  scale: [...manyProcesses, ...neighbours],
  derived: [...addedIndex, ...joinedQueries, ...joinedProjecting],
  reactions: [backlog, dispatching, handlerLatency, idleTimers],
  erasure: [eraseOne, eraseMany, history],
  logs: [grownLog, sparse, plainImport, importWithIds, storedBytes],
  large: [largeImport, largeRebuild],
  shapes,
  costs,
};

export const contests = Object.values(groups).flat();

export const OURS = 'indextable';

export function contendersOf({ ours, rivals, beside }: Contest): Contest['rivals'] {
  return { [OURS]: ours, ...rivals, ...beside };
}
