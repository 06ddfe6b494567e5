import { defineAggregate, defineApp, limits } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { collect, openApp, setUps } from '../support/apps.js';
import { commandsOnly, counter, events } from '../support/domain.js';
import { expectError, tally, nested, times } from '../support/outcomes.js';

/** A note whose JSON has this many bytes. */
const noteOf = (bytes: number) => ({ t: 'x'.repeat(bytes - '{"t":""}'.length) });

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('an event may nest as deep as the limit, and no deeper', async () => {
    const app = await openApp(commandsOnly, await fresh());
    await expectError(app.dispatch('Note', { id: 'a', notes: [nested(limits.nesting + 1)] }), 'too-large', 'nests');
    await app.dispatch('Note', { id: 'a', notes: [nested(limits.nesting)] });
    expect(await collect(app.read('counter-a'))).toMatchObject([{ data: nested(limits.nesting) }]);
  });

  test('an event is refused past its size, counting bytes and its metadata', async () => {
    const app = await openApp(commandsOnly, await fresh());
    const note = (data: unknown, metadata?: Record<string, unknown>) =>
      app.dispatch('Note', { id: 'a', notes: [data] }, { metadata });
    await expectError(note(noteOf(limits.eventBytes + 1)), 'too-large', `the limit is ${limits.eventBytes}`);
    await expectError(note('é'.repeat(limits.eventBytes / 2)), 'too-large');
    await expectError(note(noteOf(limits.eventBytes), { by: 'ada' }), 'too-large');
    expect(await note(noteOf(limits.eventBytes - 1_000))).toMatchObject({ revision: 0 });
  });

  test('a command is refused whole past its size', async () => {
    const app = await openApp(commandsOnly, await fresh());
    const notes = times(9, () => noteOf(limits.eventBytes));
    await expectError(app.dispatch('Note', { id: 'a', notes }), 'too-large', `${limits.commandBytes} bytes in all`);
    expect(await collect(app.export())).toEqual([]);
  });
});

test.for(setUps.filter(({ name, available }) => available && name.startsWith('built-in')))(
  'the largest events and commands commit side by side, with the $name',
  async ({ fresh }) => {
    const options = await fresh();
    const app = await openApp(commandsOnly, options);
    const notes = times(7, () => noteOf(limits.eventBytes));
    expect(await tally(times(3, (n) => app.dispatch('Note', { id: `${n}`, notes })))).toEqual({ ok: 3 });
    expect((await (await openApp(commandsOnly, options)).load(counter, 0)).revision).toBe(6);
  },
);

test('an id or an idempotency key is refused past its length', async () => {
  const app = await openApp(commandsOnly);
  const longest = 'x'.repeat(limits.nameLength);
  await app.dispatch('Add', { id: longest.slice('counter-'.length) }, { idempotencyKey: longest });
  await expectError(app.dispatch('Add', { id: longest }), 'too-large', `${limits.nameLength}`);
  await expectError(app.dispatch('Add', { id: 'a' }, { idempotencyKey: `${longest}x` }), 'invalid-input');
});

test('a state may hold only so many keys of one rule', async () => {
  const hoarder = defineAggregate({
    name: 'counter',
    events,
    state: z.object({ keys: z.array(z.number()) }),
    on: { Added: (_, { data }) => ({ keys: times(data.amount, Number) }) },
    unique: { key: { key: 'keys' } },
  });
  const app = await openApp({ ...commandsOnly, aggregates: [{ ...hoarder, commands: counter.commands }] });
  await expectError(app.dispatch('Add', { id: 'a', amount: limits.entriesPerRow + 1 }), 'too-large', 'rule "key"');
  await app.dispatch('Add', { id: 'a', amount: limits.entriesPerRow });
  await expectError(app.dispatch('Add', { id: 'b', amount: limits.entriesPerRow }), 'duplicate-key');
});

test('once too many commands wait, more are refused until there is room', async () => {
  let open = () => {};
  const opened = new Promise<[]>((resolve) => (open = () => resolve([])));
  const slow = counter.command('Wait', { input: z.number(), id: (id) => id, decide: () => opened });
  const app = await openApp(defineApp({ aggregates: [slow] }));
  const waiting = tally(times(limits.queuedCommands, (n) => app.dispatch('Wait', n % 1_000)));

  await expectError(app.dispatch('Add', { id: 'a' }), 'overloaded');
  open();
  expect(await waiting).toEqual({ ok: limits.queuedCommands });
  await app.dispatch('Add', { id: 'a' });
});
