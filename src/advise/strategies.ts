import type { IndexLayout } from '../projections/indexes/index-definition.js';
import { IndexTable } from '../projections/indexes/index-table.js';
import type { Computed } from '../projections/paths/row-path.js';
import type { Strategy } from './advice.js';

export const STRATEGIES = ['keys', 'fields', 'all'] as const satisfies readonly Strategy[];

export function byStrategy<Value>(valueOf: (strategy: Strategy) => Value): Record<Strategy, Value> {
  return { keys: valueOf('keys'), fields: valueOf('fields'), all: valueOf('all') };
}

export function strategyOf({ copy }: IndexLayout): Strategy {
  return typeof copy === 'string' ? copy : 'fields';
}

/** The index as it would be in each strategy. */
export function variantsOf(layout: IndexLayout, computed: Computed): Record<Strategy, IndexTable> {
  const fields = typeof layout.copy === 'string' ? [] : layout.copy;
  return byStrategy(
    (strategy) => new IndexTable({ ...layout, copy: strategy === 'fields' ? fields : strategy }, computed),
  );
}
