import { once } from '../async/once.js';
import { IndexTableError } from '../errors.js';
import type { EventOf, EventSchemas, EventType } from '../events/define-events.js';
import { codeOf, handlersOf } from '../events/handlers.js';
import { limits } from '../limits.js';
import {
  aBoolean,
  aFunction,
  aName,
  anObject,
  aSchema,
  aWholeNumber,
  checkOptions,
  namesOf,
  oneOf,
  optionsOf,
  someNames,
} from '../schemas/check-options.js';
import { digestOfCode } from '../schemas/code-digest.js';
import { jsonSchemaOf } from '../schemas/json-schema.js';
import type { ObjectSchema, Output } from '../schemas/schema.js';
import { listOf } from '../values/plain-data.js';
import { ComputedField } from './computed.js';
import { derivedLayoutOf, type DerivedLayout } from './derived-layout.js';
import { fingerprintsOf, type Fingerprints, type Needs } from './fingerprint.js';
import { defineIndex, type IndexDefinition, type IndexOptions } from './indexes/index-definition.js';
import { Join } from './joins/join.js';
import type { Joined, JoinOptions } from './joins/join-types.js';
import { withJoin } from './joins/joined-schema.js';
import { RowShape } from './paths/row-shape.js';
import type { ProjectionOptions, WithComputed } from './projection-types.js';
import type { RowRules } from './row-rules.js';
import { defineTotals, type TotalsDefinition, type TotalsOptions } from './totals/totals-definition.js';

/** A checked definition. Its type parameters serve `app.query` and joins alone. `Own` is the row without its joins. */
export interface Projection<
  Row = unknown,
  Indexes = unknown,
  Totals = unknown,
  Computed = unknown,
  Own = unknown,
  Event = unknown,
>
  extends RowRules, Fingerprints {
  /** Of the code that decides its rows and its computed fields. */
  readonly digest: () => string;
  /** Of the joined row. */
  readonly shape: RowShape;
  readonly joins: readonly Join[];
  readonly computed: readonly ComputedField[];
  readonly indexes: ReadonlyMap<string, IndexDefinition>;
  readonly totals: ReadonlyMap<string, TotalsDefinition>;
  /** Every table that follows from its rows. */
  readonly derived: readonly DerivedLayout[];
  readonly needs: Needs;
  readonly inline: boolean;
  readonly partitions: number;
  readonly '~types'?: { row: Row; indexes: Indexes; totals: Totals; computed: Computed; own: Own; event: Event };
}

const expected = optionsOf({
  name: aName,
  version: aWholeNumber(0),
  events: anObject,
  category: someNames.optional(),
  id: aFunction.optional(),
  row: aSchema,
  on: anObject,
  joins: anObject.optional(),
  computed: anObject.optional(),
  indexes: anObject.optional(),
  totals: anObject.optional(),
  inline: aBoolean.optional(),
  partitions: aWholeNumber(1, limits.partitions).optional(),
  onError: oneOf('halt', 'park').optional(),
});

type None = Record<never, never>;

/** Declares a table as a pure fold over events, and the joins, indexes and totals to keep on it. */
export function defineProjection<
  Events extends EventSchemas,
  Row extends ObjectSchema,
  Handled extends EventType<Events>,
  const Indexes extends Readonly<
    Record<string, IndexOptions<WithComputed<Joined<Output<Row>, Joins>, Names>, Joined<Output<Row>, Joins>>>
  > = None,
  const Totals extends Readonly<Record<string, TotalsOptions<WithComputed<Joined<Output<Row>, Joins>, Names>, Names>>> =
    None,
  const Joins extends Readonly<Record<string, JoinOptions<Output<Row>>>> = None,
  Names extends string = never,
  Results = None,
>(
  options: ProjectionOptions<Events, Row, Handled, Indexes, Totals, Joins, Names, Results>,
): Projection<Joined<Output<Row>, Joins>, Indexes, Totals, Results, Output<Row>, EventOf<Events, Handled>> {
  const owner = `Projection "${options?.name}"`;
  checkOptions(owner, options, expected);
  const { name, version, events, row, inline = false, partitions = 1, onError = 'halt' } = options;
  if (inline && onError === 'park') {
    throw new IndexTableError('invalid-definition', `${owner}: an inline failure fails its command, so nothing parks`);
  }
  const rules: RowRules = {
    ...{ name, version, events, row, onError, categories: listOf(options.category) },
    id: options.id as RowRules['id'],
    ownSchema: once(() => jsonSchemaOf(row, 'output')),
    handlers: handlersOf(owner, 'row', options.on, events),
  };
  const parts = partsOf(owner, rules, options);
  const { joins, computed, indexes, totals } = parts;
  const derived = [
    ...[...indexes.values()].map(({ layout }) => ({ kind: 'index', layout }) as const),
    ...[...totals.values()].map(({ layout }) => ({ kind: 'totals', layout }) as const),
    ...joins.map((join) => ({ kind: 'links', layout: { name: join.name, by: join.by } }) as const),
    ...computed.map((field) => ({ kind: 'failures', layout: { name: field.name } }) as const),
  ].map((table) => derivedLayoutOf(table, namesOf(computed)));
  const otherCode = (): unknown[] => [
    ...joins.map(({ from }) => codeIn(from)),
    ...computed.map(({ source }) => source),
  ];
  const { fingerprint, rowsFingerprint } = fingerprintsOf(rules, joins, derived, partitions);
  return {
    ...{ ...rules, ...parts, derived, inline, partitions, fingerprint, rowsFingerprint },
    needs: {
      rowsFingerprint,
      partitions,
      inline,
      tables: derived.map(({ digest }) => digest),
      computed: namesOf(computed),
    },
    digest: once(() => digestOfCode(...codeIn(rules), ...otherCode())),
  };
}

function partsOf(
  owner: string,
  rules: RowRules,
  options: Partial<Record<'joins' | 'computed' | 'indexes' | 'totals', object>>,
): Pick<Projection, 'shape' | 'joins' | 'computed' | 'indexes' | 'totals'> {
  const each = <Given>(named: object = {}): [string, Given][] => Object.entries(named as Record<string, Given>);
  const sorted = <Given>(named?: object): [string, Given][] => each<Given>(named).sort(([a], [b]) => (a < b ? -1 : 1));
  const own = new RowShape(rules.ownSchema());
  const joins = sorted<JoinOptions>(options.joins).map(
    ([name, given]) => new Join(`${owner}, join "${name}"`, name, given, own),
  );
  const schema = joins.reduce(
    (root, join) => root && withJoin(`${owner}, join "${join.name}"`, root, join),
    own.schema,
  );
  const computed = sorted<ComputedField['source']>(options.computed).map(
    ([name, source]) => new ComputedField(owner, name, source),
  );
  const shape = new RowShape(schema, namesOf(computed));
  const topLevel = [...Object.keys(schema?.properties ?? {}), ...(shape.fields ?? [])];
  const taken = computed.find(({ name }) => topLevel.includes(name));
  if (taken) {
    throw new IndexTableError(
      'invalid-definition',
      `${owner}: the row has a field "${taken.name}", so none can be computed`,
    );
  }
  const indexes = each<IndexOptions>(options.indexes).map(
    ([name, given]) => [name, defineIndex(`${owner}, index "${name}"`, name, given, shape)] as const,
  );
  const totals = each<TotalsOptions>(options.totals).map(
    ([name, given]) => [name, defineTotals(`${owner}, totals "${name}"`, name, given, shape)] as const,
  );
  return { shape, joins, computed, indexes: new Map(indexes), totals: new Map(totals) };
}

function codeIn({ handlers, id, row }: RowRules): unknown[] {
  return [codeOf(handlers), id, row];
}
