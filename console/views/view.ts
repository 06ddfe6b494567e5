import type { Definitions } from '../../src/http/operations/definitions.js';
import type { Sample } from '../use-status.js';

export interface ViewProps {
  readonly definitions: Definitions;
  /** Oldest first, and never empty. */
  readonly history: readonly Sample[];
}
