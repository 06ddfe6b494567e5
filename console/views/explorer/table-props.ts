import type { ProjectionOutline } from '../../../src/http/operations/definitions.js';
import type { Place } from '../../place.js';

/** What the view of each kind of table gets. */
export interface TableProps {
  readonly projection: ProjectionOutline;
  readonly place: Place;
  readonly admin: boolean;
}
