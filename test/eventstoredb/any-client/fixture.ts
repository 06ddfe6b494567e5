import type { EventLog } from '../../../src/log/event-log.js';
import type { SpawnedLog } from '../../support/log-server/spawn-log-server.js';

/** Filled in before each test, with a log that has no user events. */
export interface Fixture {
  server: SpawnedLog;
  log: EventLog;
}
