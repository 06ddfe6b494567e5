import fc from 'fast-check';
import type { Index, Totals, Where } from './nested-loops.js';
import { anyAmount, anyCustomerId, anyDate, anyText, COMPUTED, JOINS } from './orders.js';
import type { Value } from './plain-model.js';

// Random indexes and totals on orders, each with some queries to put to it.

const VALUES: Record<string, fc.Arbitrary<Value>> = {
  status: anyText,
  isGift: fc.boolean(),
  placedAt: anyDate,
  fee: anyAmount,
  tags: anyText,
  watcherIds: anyCustomerId,
  'address.zip': anyText,
  'address.floors': anyAmount,
  'address.owner.city': anyText,
  'lines.seller': anyText,
  'lines.cents': anyAmount,
  'lines.marks': anyText,
  'lines.bonuses': anyAmount,
  'lines.boxes.grams': anyAmount,
  'lines.product.category': anyText,
  'lines.product.price': anyAmount,
  'customer.city': anyText,
  'customer.credit': anyAmount,
  'customer.labels': anyText,
  'watchers.name': anyText,
  'watchers.credit': anyAmount,
  'parent.status': anyText,
  year: fc.constantFrom(1938, 1970, 2023),
  halves: anyAmount,
  initial: anyText,
};

/** Positions stand for whatever the table holds at the time, so that most queries find something. */
export interface Probe {
  /** The entry whose leading parts are asked for, and how many of those. */
  at: number;
  parts: number;
  /** The entries whose next parts are the bounds. */
  from?: number;
  to?: number;
  order: 'asc' | 'desc';
  limit: number;
  where: Where;
  distinct: boolean;
  /** The sum for `top`. */
  by: number;
}

export type Probed<Table> = { table: Table; probes: Probe[] };

function anyCondition(value: fc.Arbitrary<Value>): fc.Arbitrary<Where[string]> {
  const orNull = fc.option(value, { freq: 5 });
  return fc.oneof(
    { weight: 2, arbitrary: orNull },
    { weight: 2, arbitrary: fc.record({ not: orNull }) },
    { weight: 2, arbitrary: fc.record({ in: fc.array(orNull, { minLength: 1, maxLength: 4 }) }) },
    fc.record({ all: fc.array(value, { maxLength: 2 }) }),
    fc.record({ from: value }),
    fc.record({ to: value }),
    fc.record({ from: value, to: value }),
    fc.record({ from: value, not: orNull }),
  );
}

/** What a definition can have, given its joins and computed fields. */
export function anyTablesWith(parts: string[]) {
  const lacking = [...Object.keys(JOINS), ...Object.keys(COMPUTED)].filter((name) => !parts.includes(name));
  const all = Object.keys(VALUES).filter((path) => !path.split('.').some((step) => lacking.includes(step)));
  const fields = ['status', 'tags', 'lines', 'address', 'customer', 'watchers'].filter((it) => !lacking.includes(it));

  /** Half of a table's paths start in one field, since paths through the same array are the hard case. */
  const around = (favourite: string) => {
    const anyOf = (paths: string[]) => {
      const near = paths.filter((path) => path.split('.')[0] === favourite.split('.')[0]);
      return fc.oneof(fc.constantFrom(...paths), fc.constantFrom(...(near.length > 0 ? near : paths)));
    };
    const paths = (minLength: number, maxLength: number, among = all) =>
      fc.uniqueArray(anyOf(among), { minLength, maxLength });
    const where = paths(0, 2).chain((paths) =>
      fc.record(Object.fromEntries(paths.map((path) => [path, anyCondition(VALUES[path]!)])), {
        noNullPrototype: true,
      }),
    );
    const bound = fc.option(fc.nat(99), { freq: 2, nil: undefined });
    const probe = fc.record({
      ...{ at: fc.nat(99), parts: fc.nat(2), from: bound, to: bound, by: fc.nat(9) },
      ...{ order: fc.constantFrom('asc', 'desc'), limit: fc.constantFrom(1, 2, 5, 100), where, distinct: fc.boolean() },
    });
    const probes = fc.array(probe, { minLength: 4, maxLength: 4 });
    return { paths, where: fc.oneof(fc.constant({}), where, where), probes };
  };
  const anyFavourite = fc.constantFrom(...all).map(around);

  const anyIndex = anyFavourite.chain(({ paths, where, probes }): fc.Arbitrary<Probed<Index>> => {
    const copy = fc.oneof(fc.constantFrom(undefined, 'all' as const), fc.subarray(fields));
    const table = fc
      .record({ key: paths(1, 2), sort: paths(0, 2), where, copy, caseless: fc.boolean() })
      .map(({ sort, ...index }) => {
        const others = sort.filter((path) => !index.key.includes(path));
        return { ...index, sort: others.length > 0 ? others : undefined };
      });
    return fc.record({ table, probes });
  });
  const amounts = all.filter((path) => VALUES[path] === anyAmount);
  const anyTotals = anyFavourite.chain(({ paths, where, probes }): fc.Arbitrary<Probed<Totals>> => {
    return fc.record({ table: fc.record({ key: paths(0, 2), sum: paths(0, 3, amounts), where }), probes });
  });

  // With so few names, a later table often takes the place of an earlier one.
  const named = <Table>(table: fc.Arbitrary<Table>) =>
    fc.dictionary(fc.constantFrom(...'abcde'), table, { minKeys: 1, maxKeys: 3, noNullPrototype: true });
  return fc.record({ indexes: named(anyIndex), totals: named(anyTotals) });
}
