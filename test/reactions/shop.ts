import { defineAggregate, defineApp, defineEvents, defineReaction, reject, type App } from 'indextable';
import { expect } from 'vitest';
import { z } from 'zod';
import { collect } from '../support/apps.js';
import { eventually } from '../support/outcomes.js';

const Note = z.object({ note: z.string() });
export const events = defineEvents({ Placed: Note, Paid: Note, Noted: Note });

const input = z.object({ id: z.string(), note: z.string().default('') });
const appending = (type: keyof typeof events) => ({
  input,
  id: ({ id }: { id: string }) => id,
  decide: (_: unknown, { note }: { note: string }) => [{ type, data: { note } }],
});

export const order = defineAggregate({ name: 'order', events, state: z.object({}), on: {} })
  .command('Place', appending('Placed'))
  .command('Pay', appending('Paid'));

export const plainBook = defineAggregate({
  name: 'book',
  events,
  state: z.object({ isShut: z.boolean() }),
  on: { Noted: (_, { data }) => ({ isShut: data.note === 'shut' }) },
});

/** Takes notes, and rejects them from the note "shut" until the note "open". */
export const book = plainBook.command('Note', {
  input: input.extend({ due: z.date().optional() }),
  id: ({ id }) => id,
  decide: (state, { note, due }, { now, services }) => {
    (services as { beforeNote?: () => void } | undefined)?.beforeNote?.();
    if (state?.isShut && note !== 'open') reject('The book is shut');
    return [{ type: 'Noted', data: { note: due && now < due ? 'early' : note } }];
  },
});

type Options = Parameters<typeof defineReaction<typeof events, keyof typeof events, typeof book | typeof order>>[0];
export type Handlers = Partial<Options['on']>;

export function shopWith(on: Handlers, options: Partial<Options> = {}) {
  const aggregates = options.aggregates ?? [order, book];
  const mailer = defineReaction({ name: 'mailer', events, category: 'order', aggregates, on, ...options } as Options);
  return defineApp({ aggregates, reactions: [mailer] });
}

export const withoutReactions = defineApp({ aggregates: [order, book] });

/** Handlers that list their calls as "Placed o1 note". */
export function recorder(...types: ('Placed' | 'Paid')[]) {
  const calls: string[] = [];
  const handle = ({ type, streamId, data }: { type: string; streamId: string; data: { note: string } }) =>
    void calls.push(`${type} ${streamId} ${data.note}`.trim());
  return { calls, on: Object.fromEntries(types.map((type) => [type, handle])) as Handlers };
}

type AnyApp = Pick<App, 'status' | 'read'>;

export const statusOf = async (app: AnyApp) => (await app.status()).reactions[0]!;

export const untilStatus = (app: AnyApp, wanted: object) =>
  eventually(async () => expect(await statusOf(app)).toMatchObject(wanted));

export const untilLive = (app: AnyApp) => untilStatus(app, { state: 'live' });

export const notesIn = async (app: AnyApp, id: string) =>
  (await collect(app.read(`book-${id}`))).map(({ data }) => (data as { note: string }).note);

export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
