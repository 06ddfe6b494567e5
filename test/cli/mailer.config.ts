import { appendFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { defineAggregate, defineApp, defineEvents, defineReaction } from 'indextable';
import { z } from 'zod';

export const Note = z.object({ note: z.string() });
export const events = defineEvents({ Placed: Note, Noted: Note });

const appending = (type: keyof typeof events) => ({
  input: Note.extend({ id: z.string() }),
  id: ({ id }: { id: string }) => id,
  decide: (_: unknown, { note }: { note: string }) => [{ type, data: { note } }],
});

const order = defineAggregate({ name: 'order', events, state: z.object({}), on: {} })
  .command('Place', appending('Placed'))
  .command('Note', appending('Noted'));

/** An order's note says what the handler does, and a file lists its calls. */
const mailer = defineReaction({
  ...{ name: 'mailer', events, category: 'order', aggregates: [order], attempts: 1, timeout: 120_000 },
  on: {
    Placed: async ({ streamId: id, data: { note } }, { dispatch, schedule }) => {
      appendFileSync(process.env.MAILER_CALLS!, `${id}\n`);
      if (note === 'fail' && !process.env.MAILER_FIXED) throw new Error('no answer from smtp://ada:hunter2@localhost');
      if (note.startsWith('20')) await schedule('Note', { id, note: 'reminder' }, { at: new Date(note) });
      if (note !== 'wait') return;
      console.log('waiting');
      await text(process.stdin);
      await dispatch('Note', { id, note: 'finished' });
    },
  },
});

export default defineApp({ aggregates: [order], reactions: [mailer] });
