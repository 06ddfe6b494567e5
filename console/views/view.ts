import type { Definitions } from '../../src/http/operations/definitions.js';
import type { Status } from '../../src/status/status.js';
import type { Place } from '../place.js';
import type { Sample } from '../server/status.js';

export interface ViewProps {
  readonly definitions: Definitions;
  /** Left out while the server does not answer. */
  readonly status: Status | undefined;
  readonly samples: readonly Sample[];
  readonly place: Place;
}
