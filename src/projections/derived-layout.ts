import { digest } from '../keys/key-codec.js';
import { FailureTable, type ComputedField } from './computed.js';
import type { DerivedTable } from './derived-table.js';
import { describeIndex, type IndexLayout } from './indexes/index-definition.js';
import { IndexTable } from './indexes/index-table.js';
import type { Join } from './joins/join.js';
import { LinkTable, type LinkLayout } from './joins/link-table.js';
import type { Computed } from './paths/row-path.js';
import { describeTotals, type TotalsLayout } from './totals/totals-definition.js';
import { TotalsTable } from './totals/totals-table.js';

// Each kind of derived table is listed here, and nowhere else.

export const DERIVED_KINDS = ['index', 'totals', 'links', 'failures'] as const;

type OfKind =
  | { readonly kind: 'index'; readonly layout: IndexLayout }
  | { readonly kind: 'totals'; readonly layout: TotalsLayout }
  | { readonly kind: 'links'; readonly layout: LinkLayout }
  | { readonly kind: 'failures'; readonly layout: { readonly name: string } };

/** A derived table as plain data, by which a process can keep one that its own definition lacks. */
export type DerivedLayout = OfKind & {
  /** The same for two that hold the same items, given the same rows. */
  readonly digest: string;
  /** The computed fields that it reads. Those are code, so only a process that has them can keep it. */
  readonly computed: readonly string[];
};

/** `computed` names the projection's computed fields. */
export function derivedLayoutOf(table: OfKind, computed: readonly string[] = []): DerivedLayout {
  const read = computed.filter((name) => pathsOf(table).includes(name));
  return { ...table, computed: read, digest: digest(JSON.stringify([describe(table), read])) };
}

export function describe({ kind, layout }: OfKind): string {
  if (kind === 'index') return describeIndex(layout);
  return kind === 'totals' ? describeTotals(layout) : JSON.stringify([kind, layout]);
}

/** The paths whose values decide its items. */
export function pathsOf({ kind, layout }: OfKind): string[] {
  if (kind === 'links' || kind === 'failures') return [kind === 'links' ? layout.by : layout.name];
  return [...layout.key, ...(kind === 'index' ? layout.sort : layout.sum), ...layout.where.map(({ field }) => field)];
}

/** Whether a row's items in the table can be told only once the row has its joins. */
export function readsJoins(table: DerivedLayout, joins: readonly Join[]): boolean {
  return joins.some((join) => table.computed.length > 0 || pathsOf(table).some((path) => join.isOn(path)));
}

export function functionsOf(fields: readonly ComputedField[]): Computed {
  return new Map(fields.map(({ name, valueIn }) => [name, valueIn]));
}

export function tableOf(table: DerivedLayout, fields: readonly ComputedField[], partitions: number): DerivedTable {
  const read = fields.filter(({ name }) => table.computed.includes(name));
  switch (table.kind) {
    case 'index':
      return new IndexTable(table.layout, functionsOf(read));
    case 'totals':
      return new TotalsTable(table.layout, functionsOf(read), partitions);
    case 'links':
      return new LinkTable(table.layout, partitions);
    case 'failures':
      return new FailureTable(table.layout.name, read[0]);
  }
}
