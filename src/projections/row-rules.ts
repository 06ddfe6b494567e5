import type { EventSchemas, RecordedEvent } from '../events/define-events.js';
import type { Handling } from '../events/handlers.js';
import type { JsonSchema } from '../schemas/json-schema.js';
import type { Schema } from '../schemas/schema.js';

/** All that decides a projection's own rows, which are what its handlers return. */
export interface RowRules {
  readonly name: string;
  readonly version: number;
  readonly events: EventSchemas;
  readonly categories: readonly string[];
  readonly id: ((event: RecordedEvent) => unknown) | undefined;
  readonly row: Schema;
  /** Nothing, where the schema's library cannot describe it. */
  readonly ownSchema: () => JsonSchema | undefined;
  readonly handlers: ReadonlyMap<string, Handling<{ readonly id: string }>>;
  readonly onError: 'halt' | 'park';
}
