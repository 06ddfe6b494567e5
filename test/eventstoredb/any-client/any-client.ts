import { afterAll, beforeAll, beforeEach, describe } from 'vitest';
import type { EventStoreClient } from '../../../src/log/eventstoredb/client.js';
import { openLog } from '../../../src/log/eventstoredb/open-log.js';
import { spawnLogServer } from '../../support/log-server/spawn-log-server.js';
import { busyLog } from './busy-log.js';
import { erasedStream } from './erased-stream.js';
import type { Fixture } from './fixture.js';
import { largeNumbers } from './large-numbers.js';
import { restoredLog } from './restored-log.js';

/** What must hold however the log is reached. The server has its own process, as its stubs break the newer client. */
export function withClient(connect: (url: string) => string | EventStoreClient): void {
  const fixture = {} as Fixture;

  beforeAll(async () => void (fixture.server = await spawnLogServer()));
  afterAll(() => fixture.server.stop());
  beforeEach(async () => {
    await fixture.server.control('reset');
    fixture.log = await openLog(connect(fixture.server.url));
    return () => fixture.log.close();
  });

  describe('after a restore or a scavenge', () => restoredLog(fixture));
  describe('an erased stream', () => erasedStream(fixture));
  describe('under load', () => busyLog(fixture));
  describe('a whole number beyond 2^53', () => largeNumbers(fixture));
}
