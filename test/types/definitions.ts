import { defineEvents, defineProjection, versioned } from 'indextable';
import * as v from 'valibot';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';
import { app, events, row } from './shop.js';

const base = { name: 'orders', version: 1, events, row };

// A handler sees its own event, and a row that it cannot change.
defineProjection({
  ...base,
  on: {
    Placed(row, event, { id }) {
      expectTypeOf(event.type).toEqualTypeOf<'Placed'>();
      expectTypeOf(event.data).toEqualTypeOf<{ customer: string; total: number; placedAt: Date }>();
      expectTypeOf(id).toEqualTypeOf<string>();
      // @ts-expect-error read-only
      row?.tags.push('new');
      // @ts-expect-error read-only, at any depth
      row!.lines[0]!.sku = 'b';
      return (
        row && {
          ...row,
          lines: row.lines.map((line) => ({ ...line, kind: 'service' })),
          tags: row.tags.filter(Boolean),
        }
      );
    },
  },
});
// @ts-expect-error no such status
defineProjection({ ...base, on: { Paid: (row) => row && { ...row, status: 'payed' } } });
// @ts-expect-error the row may be absent
defineProjection({ ...base, on: { Paid: (row) => ({ ...row, status: 'paid' }) } });
// @ts-expect-error undefined is no row
defineProjection({ ...base, on: { Paid: () => undefined } });
// @ts-expect-error a handler cannot wait
defineProjection({ ...base, on: { Paid: async (row) => row } });

// An id function sees the handled events alone, wherever it stands.
defineProjection({ ...base, id: ({ data }) => data.customer, on: { Placed: (row) => row } });
defineProjection({ ...base, on: { Placed: (row) => row }, id: ({ data }) => [data.customer, data.total] });
defineProjection({
  ...base,
  id: (event) => (event.type === 'Placed' ? event.data.customer : null),
  on: { Placed: (row) => row, Paid: (row) => row },
});
// @ts-expect-error no such field
defineProjection({ ...base, id: ({ data }) => data.customerId, on: { Placed: () => null } });
// @ts-expect-error a date is no id
defineProjection({ ...base, id: ({ recordedAt }) => recordedAt, on: { Paid: () => null } });

// @ts-expect-error no such sort field
defineProjection({ ...base, on: {}, indexes: { wrong: { key: 'customer', sort: ['date'] } } });
// @ts-expect-error no such field to copy
defineProjection({ ...base, on: {}, indexes: { wrong: { key: 'customer', copy: ['name'] } } });
// @ts-expect-error objects make no key
defineProjection({ ...base, on: {}, indexes: { wrong: { key: 'lines' } } });
// @ts-expect-error no such status
defineProjection({ ...base, on: {}, indexes: { wrong: { key: 'customer', where: { status: 'payed' } } } });
// @ts-expect-error no such field, beside one that there is
defineProjection({ ...base, on: {}, indexes: { wrong: { key: 'customer', where: { status: 'paid', totl: 5 } } } });
// @ts-expect-error no such option
defineProjection({ ...base, on: {}, indexes: { wrong: { key: 'customer', uniqe: true } } });

// A row may be a union, and an index may use a field of one member.
const payments = defineProjection({
  ...base,
  row: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('due') }),
    z.object({ kind: z.literal('paid'), at: z.date() }),
  ]),
  on: { Placed: () => ({ kind: 'due' }), Paid: (_, { recordedAt }) => ({ kind: 'paid', at: recordedAt }) },
  indexes: { byTime: { key: 'at' } },
});
expectTypeOf((await app.query(payments).index.byTime.keys()).items[0]!.key).toEqualTypeOf<Date>();

// An upcaster takes one version's output to the next one's input, and handlers see the last.
const first = versioned(z.object({ cents: z.number() }));
const Priced = first.upcast(z.object({ amount: z.number(), currency: z.enum(['EUR', 'USD']) }), ({ cents }) => ({
  amount: cents / 100,
  currency: 'EUR',
}));
// @ts-expect-error the currency is missing
first.upcast(z.object({ amount: z.number(), currency: z.string() }), ({ cents }) => ({ amount: cents }));

// Schemas of several libraries mix.
const prices = defineProjection({
  name: 'prices',
  version: 1,
  events: defineEvents({ Priced, Renamed: v.object({ name: v.string() }) }),
  row: v.object({ amount: v.number(), state: v.picklist(['draft', 'named']), names: v.array(v.string()) }),
  on: {
    Priced: (_, { data }) => ({ amount: data.amount, state: 'draft', names: [] }),
    Renamed: (row, { data }) => row && { ...row, state: 'named', names: [...row.names, data.name] },
  },
  indexes: { byName: { key: 'names', copy: ['state'] } },
});
expectTypeOf((await app.query(prices).index.byName.list('a')).items[0]!.row).toEqualTypeOf<{
  state: 'draft' | 'named';
}>();
