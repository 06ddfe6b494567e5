import { describe, expect, test } from 'vitest';
import { served } from '../http/served.js';
import { setUps } from '../support/apps.js';
import { eventually, expectError } from '../support/outcomes.js';
import { notesIn, shopWith, untilLive } from './shop.js';

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('pending timers are listed by their time and in pages, without those that have fired or are erased', async () => {
    const config = shopWith({
      Placed: ({ streamId: id, data }, { schedule }) => schedule('Note', { id }, { at: new Date(data.note) }),
    });
    const { app, post } = await served(config, { admin: true }, await fresh());
    for (const [id, note] of Object.entries({ c: '2103', past: '2001', a: '2101', b: '2102' }))
      await app.dispatch('Place', { id, note });
    await eventually(async () => expect(await notesIn(app, 'past')).toHaveLength(1));
    await untilLive(app);

    const first = await app.timers('mailer', { limit: 2 });
    expect(first.items).toEqual([
      { at: '2101-01-01T00:00:00.000Z', command: 'Note', stream: 'book-a', source: 'order-a' },
      expect.objectContaining({ stream: 'book-b' }),
    ]);
    const { body } = await post('/reactions/mailer/timers', { cursor: first.cursor });
    expect(body).toMatchObject({ items: [{ stream: 'book-c' }], cursor: null });
    await app.erase('order-b');
    expect((await app.timers('mailer')).items).toMatchObject([{ stream: 'book-a' }, { stream: 'book-c' }]);
    await expectError(app.timers('mail'), 'not-found');
    await expectError(app.timers('mailer', { limit: 0 }), 'invalid-input');
  });
});
