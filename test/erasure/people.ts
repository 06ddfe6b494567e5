import { defineAggregate, defineApp, defineEvents, defineProjection, defineReaction, reject } from 'indextable';
import { z } from 'zod';

const Email = z.object({ email: z.string() });
const Note = z.object({ text: z.string() });
const Order = z.object({ customerId: z.string(), email: z.string(), address: z.object({ street: z.string() }) });
export const events = defineEvents({ Registered: Email, Moved: Email, Noted: Note, Placed: Order });

const id = z.object({ id: z.string() });
const byId = ({ id }: { id: string }) => id;

export const customer = defineAggregate({
  name: 'customer',
  events,
  state: Email,
  on: { Registered: (_, { data }) => data, Moved: (_, { data }) => data, Noted: (state) => state },
  unique: { email: { key: 'email', caseless: true } },
  snapshotVersion: 1,
})
  .command('SetEmail', {
    input: id.extend(Email.shape),
    id: byId,
    decide: (state, { email }) =>
      state?.email === email ? [] : [{ type: state ? 'Moved' : 'Registered', data: { email } }],
  })
  .command('Note', {
    input: id.extend({ text: z.string(), times: z.int().default(1) }),
    id: byId,
    decide: (state, { text, times }) => {
      if (text.startsWith('refuse')) reject(`${state?.email} refuses "${text}"`);
      if (text.startsWith('crash')) throw new Error(`Cannot note "${text}"`);
      return Array.from({ length: times }, () => ({ type: 'Noted' as const, data: { text } }));
    },
  });

export const order = defineAggregate({ name: 'order', events, state: z.object({}), on: {} }).command('Place', {
  input: id.extend(Order.shape),
  id: byId,
  decide: (_, { id, ...data }) => [{ type: 'Placed', data }],
});

export const customersOf = (version: number, more: { inline?: boolean; partitions?: number } = {}) =>
  defineProjection({
    ...{ name: 'customers', version, events, category: 'customer', ...more },
    row: z.object({ email: z.string(), note: z.string() }),
    on: {
      Registered: (_, { data }) => ({ ...data, note: '' }),
      Moved: (row, { data }) => row && { ...row, ...data },
      Noted: (row, { data }) => row && { ...row, note: data.text },
    },
    computed: { shouted: (row) => row.email.toUpperCase() },
    indexes: { byEmail: { key: 'email', copy: ['note'] }, byShouted: { key: 'shouted' } },
    totals: { perEmail: { key: 'email' } },
  });

export const customers = customersOf(2);

export const orders = defineProjection({
  ...{ name: 'orders', version: 1, events, category: 'order', partitions: 2 },
  row: z.object({ customerId: z.string(), street: z.string() }),
  on: { Placed: (_, { data }) => ({ customerId: data.customerId, street: data.address.street }) },
  joins: { customer: { from: customers, by: 'customerId', copy: ['email'] } },
  computed: { label: (row) => `${row.street}, ${row.customer?.email}` },
  indexes: { byEmail: { key: 'customer.email', copy: 'all' }, byLabel: { key: 'label' } },
  totals: { perEmail: { key: 'customer.email' } },
});

/** Under a custom id, and shared between streams: each address, and every address in the row "all". */
export const mailboxes = defineProjection({
  ...{ name: 'mailboxes', version: 1, events, partitions: 2 },
  row: z.object({ seen: z.array(z.string()) }),
  id: ({ data }) => [data.email, 'all'],
  on: {
    Registered: (row, { data }) => ({ seen: [...(row?.seen ?? []), data.email] }),
    Placed: (row, { data }) => ({ seen: [...(row?.seen ?? []), data.email] }),
  },
});

/** Parks a note that starts with "poison", and quotes it. */
export const notes = defineProjection({
  ...{ name: 'notes', version: 1, events, category: 'customer', onError: 'park' },
  row: z.object({ count: z.int() }),
  on: {
    Noted: (row, { data }) => {
      if (data.text.startsWith('poison')) throw new Error(`Cannot count "${data.text}"`);
      return { count: (row?.count ?? 0) + 1 };
    },
  },
});

export const YEAR_MS = 365 * 86_400_000;

/** What it does is told by the first word of a note. */
export const mailer = defineReaction({
  ...{ name: 'mailer', events, category: 'customer', aggregates: [customer], attempts: 1 },
  on: {
    Noted: async ({ streamId, data: { text }, recordedAt }, { dispatch, schedule }) => {
      const [word] = text.split(' ');
      const at = new Date(recordedAt.getTime() + YEAR_MS);
      if (word === 'remind') await schedule('Note', { id: streamId, text: `done: ${text}` }, { at });
      if (word === 'doomed') await schedule('Note', { id: 'desk', text: `crash ${text}` }, { at: recordedAt });
      if (word === 'ask') await dispatch('Note', { id: 'desk', text: `refuse ${text}` }).catch(() => undefined);
      if (word === 'poison') throw new Error(`Cannot mail "${text}"`);
    },
  },
});

export const aggregates = [customer, order];

export const people = defineApp({
  aggregates,
  projections: [customers, orders, mailboxes, notes],
  reactions: [mailer],
});
