import fc from 'fast-check';
import { defineEvents, defineProjection, type PortableEvent } from 'indextable';
import { z } from 'zod';
import type { Row } from './plain-model.js';

// A projection with every kind of index, random events for it, and the same fold written plainly.

const fields = z.object({
  owner: z.string().nullish(),
  rank: z.number().nullable(),
  tags: z.array(z.string()),
  open: z.boolean(),
  due: z.coerce.date(),
});

const events = defineEvents({
  Put: fields,
  Changed: fields.partial(),
  Touched: z.object({ ids: z.array(z.string()) }),
  Seen: z.object({}),
  Removed: z.object({}),
  Ignored: z.object({}),
});

export const indexes = {
  byOwner: { key: 'owner' },
  byOwnerAndRank: { key: 'owner', sort: ['rank', 'due'], copy: ['touches'], caseless: true },
  byTag: { key: 'tags', sort: 'due', copy: 'all' },
  byStateAndTag: { key: ['open', 'tags'], sort: 'owner', caseless: true },
  openByRank: { key: 'rank', sort: 'tags', where: { open: true }, copy: ['owner'] },
} as const;

export const itemsWith = (options: { partitions?: number; inline?: boolean }) =>
  defineProjection({
    name: 'items',
    version: 1,
    events,
    category: 'item',
    id: (event) => (event.type === 'Touched' ? event.data.ids : event.streamId),
    row: fields.extend({ due: z.date(), touches: z.number() }),
    on: {
      Put: (row, { data }) => ({ ...data, touches: row?.touches ?? 0 }),
      Changed: (row, { data }) => row && { ...row, ...data },
      Touched: (row) => row && { ...row, touches: row.touches + 1 },
      Seen: (row) => row,
      Removed: () => null,
    },
    indexes,
    ...options,
  });

export function plainFold(rows: Map<string, Row>, { stream, type, data }: PortableEvent): void {
  if (!stream.startsWith('item-')) return;
  const id = stream.slice('item-'.length);
  const row = rows.get(id);
  if (type === 'Put') rows.set(id, { ...(data as Row), touches: row?.touches ?? 0 });
  if (type === 'Changed' && row) rows.set(id, { ...row, ...(data as Row) });
  if (type === 'Removed') rows.delete(id);
  for (const touched of new Set(type === 'Touched' ? (data as { ids: string[] }).ids : [])) {
    const row = rows.get(touched);
    if (row) rows.set(touched, { ...row, touches: Number(row.touches) + 1 });
  }
}

export const anyText = fc.constantFrom('', 'a', 'A', 'a b', 'a!', 'ab', 'a\0', 'Straße', 'STRASSE', '\uffff', '😀');
export const anyNumber = fc.constantFrom(-10, -9, -0.5, 0, 1, 9, 10, 1e21);
export const anyDate = fc.constantFrom(...[-1e14, 0, 1, 1.7e12, 4e14].map((time) => new Date(time)));
const anyId = fc.oneof(
  { weight: 4, arbitrary: fc.nat(25).map(String) },
  { weight: 1, arbitrary: fc.constantFrom('a b', 'a-b', '$x.y', '😀', '\uffff', 'x'.repeat(300)) },
);
const anyFields = {
  owner: fc.option(anyText),
  rank: fc.option(anyNumber),
  tags: fc.array(anyText, { maxLength: 3 }),
  open: fc.boolean(),
  due: anyDate,
};

const eventOf = (weight: number, type: string, data: fc.Arbitrary<object>, category = 'item') => ({
  weight,
  arbitrary: fc.tuple(anyId, data).map(([id, data]): PortableEvent => ({ stream: `${category}-${id}`, type, data })),
});

export const anyEvent = fc.oneof(
  eventOf(6, 'Put', fc.record(anyFields, { requiredKeys: ['rank', 'tags', 'open', 'due'] })),
  eventOf(6, 'Changed', fc.record(anyFields, { requiredKeys: [] })),
  eventOf(3, 'Touched', fc.record({ ids: fc.array(anyId, { maxLength: 4 }) })),
  eventOf(2, 'Removed', fc.constant({})),
  eventOf(1, 'Seen', fc.constant({})),
  eventOf(1, 'Ignored', fc.constant({})),
  eventOf(1, 'Removed', fc.constant({}), 'other'),
);
