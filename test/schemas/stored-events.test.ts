import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { defineAggregate, defineApp, defineProjection, type AppOptions } from 'indextable';
import * as v from 'valibot';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import type { Schema } from '../../src/schemas/schema.js';
import { collect, latest, openApp, setUps } from '../support/apps.js';
import { moveTo } from '../support/clock.js';
import { expectError } from '../support/outcomes.js';
import { seed } from '../support/seed.js';

/** A command that stores its input as an event, whose data becomes the state and the row. */
async function appWith(schema: Schema, places?: AppOptions, input: Schema = z.any()) {
  const shared = { events: { Set: schema }, on: { Set: (_: unknown, { data }: { data: unknown }) => ({ data }) } };
  const thing = defineAggregate({ name: 'thing', state: z.any(), ...shared }).command('Set', {
    ...{ input, id: () => 'a' },
    decide: (_, data) => [{ type: 'Set', data }],
  });
  const things = defineProjection({ name: 'things', version: 1, category: 'thing', row: z.any(), ...shared });
  const app = await openApp(defineApp({ aggregates: [thing], projections: [things] }), places);
  const stored = async () => (await collect(app.export())).at(-1)?.data;
  const readings = async () => [
    (await app.load(thing, 'a')).state.data,
    (await app.query(things).get('a', latest))?.row.data,
    (await collect(app.read('thing-a'))).at(-1)?.data,
  ];
  return { app, stored, readings };
}

const set = (data: unknown) => [{ stream: 'thing-a', type: 'Set', data }];
const Payment = z.object({
  ref: z.uuid().default(() => randomUUID()),
  currency: z.string().default('EUR'),
  cents: z.number().transform((euros) => euros * 100),
});

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a command stores defaults, no dropped field, and the input of a transform', async () => {
    const places = await fresh();
    const { app, stored, readings } = await appWith(Payment, places);
    await app.dispatch('Set', { cents: 2, cardNumber: '4111' });
    const data = (await stored()) as { ref: string };
    expect(data).toEqual({ ref: expect.any(String), currency: 'EUR', cents: 2 });
    await app.close();
    expect(await (await appWith(Payment, places)).readings()).toEqual(Array(3).fill({ ...data, cents: 200 }));
    await expectError(readings(), 'closed');
  });
});

test('an import drops no field, and fills in only the defaults that would differ next time', async () => {
  const { app, stored, readings } = await appWith(Payment);
  await app.import(set({ cents: 2, cardNumber: '4111' }));
  const data = (await stored()) as { ref: string };
  expect(data).toEqual({ ref: expect.any(String), cents: 2, cardNumber: '4111' });
  expect(await readings()).toEqual(Array(3).fill({ ref: data.ref, currency: 'EUR', cents: 200 }));
});

const anyText = expect.any(String);
const name = z.object({ first: z.string(), last: z.string().optional(), note: z.string().optional() });

test.for<[string, Schema, unknown, unknown]>([
  [
    'in arrays',
    z.object({ lines: z.array(z.object({ id: z.string().default(randomUUID) })) }),
    { lines: [{ secret: 1 }, { id: 'x' }] },
    { lines: [{ id: anyText }, { id: 'x' }] },
  ],
  ['from the clock', z.object({ at: z.coerce.date().default(() => new Date()) }), {}, { at: anyText }],
  [
    'under a transform of the whole',
    name.transform(({ first, last }) => ({ name: `${first} ${last}` })),
    { first: 'a', last: 'b', note: 'unused yet', secret: 1 },
    { first: 'a', last: 'b', note: 'unused yet' },
  ],
  [
    'beside a derived field',
    name.extend({ id: z.string().default(randomUUID) }).transform((data) => ({ ...data, initial: data.first[0] })),
    { first: 'ada' },
    { first: 'ada', id: anyText },
  ],
  [
    'ahead of a transform',
    z.object({
      n: z
        .number()
        .default(2)
        .transform((n) => n * 100),
    }),
    {},
    {},
  ],
  ['in a loose object', z.looseObject({ n: z.number().default(2) }), { more: 1 }, { n: 2, more: 1 }],
  ['in Valibot', v.object({ id: v.optional(v.string(), () => randomUUID()) }), { secret: 1 }, { id: anyText }],
])('defaults and unknown fields %s are stored so that they read back', async ([, schema, given, expected]) => {
  const { app, stored, readings } = await appWith(schema);
  await app.dispatch('Set', given);
  expect(await stored()).toEqual(expected);
  const [first, ...others] = await readings();
  expect(others).toEqual([first, first]);
});

test.for<[string, Schema]>([
  [
    'a random transform',
    z.object({
      ref: z
        .string()
        .optional()
        .transform(() => randomUUID()),
    }),
  ],
  ['a clock whose date cannot be stored', z.object({ ref: z.date().default(() => new Date()) })],
])('%s is refused, naming the field', async ([, schema]) => {
  const { app } = await appWith(schema);
  await expectError(app.dispatch('Set', {}), 'invalid-event', '"ref" would differ');
  await expectError(app.import(set({})), 'invalid-input', '"ref" would differ');
});

test("whatever a command is given, every reader gets the schema's first output, and nothing unknown is stored", async () => {
  const line = z.object({
    sku: z.string().trim(),
    count: z.number().default(1),
    cents: z.number().transform((n) => n * 100),
  });
  const schema = z.object({ lines: z.array(line).default([]), note: z.string().nullable().catch(null) });
  const { app, stored, readings } = await appWith(schema);
  const anyLine = fc.record(
    { sku: fc.string(), cents: fc.nat(), count: fc.nat(), secret: fc.nat() },
    { requiredKeys: ['sku', 'cents'] },
  );
  const anyInput = fc.record(
    { lines: fc.array(anyLine), note: fc.oneof(fc.constant('n'), fc.nat()), secret: fc.nat() },
    { requiredKeys: [] },
  );
  for (const input of fc.sample(anyInput, { seed, numRuns: 40 })) {
    await app.dispatch('Set', input);
    expect(await readings()).toEqual(Array(3).fill(schema.parse(input)));
    expect(JSON.stringify(await stored())).not.toContain('secret');
  }
});

describe('dates', () => {
  const dated = z.object({ at: z.coerce.date() });
  const GUESSES = ['2026-05-31 09:30', '2026-05-31T09:30:00', '2026-02-30T10:00:00Z', '05/06/2026', '7', null, true];

  test.for(GUESSES)('%j is refused in an input, an event and an import', async (at) => {
    const { app } = await appWith(dated);
    await expectError(app.dispatch('Set', { at }), 'invalid-event', '"at" must be a date such as');
    await expectError(app.import(set({ at })), 'invalid-input', '"at" must be a date such as');
    await expectError((await appWith(z.any(), {}, dated)).app.dispatch('Set', { at }), 'invalid-input', '"at" must be');
  });

  test.for<[string, Schema, (at: string) => unknown, string]>([
    ['an array', z.object({ all: z.array(dated.nullable()) }), (at) => ({ all: [null, { at }] }), 'all.1.at'],
    ['a union', z.union([z.strictObject({ n: z.number(), at: z.string() }), dated]), (at) => ({ at }), 'at'],
    ['a record', z.record(z.string(), z.coerce.date().optional()), (at) => ({ due: at }), 'due'],
    ['a transform', dated.transform(({ at }) => ({ ms: at.getTime() })), (at) => ({ at }), 'at'],
    ['a pipe', z.object({ at: z.string().pipe(z.coerce.date()) }), (at) => ({ at }), 'at'],
    ['Valibot', v.object({ at: v.pipe(v.string(), v.toDate()) }), (at) => ({ at }), 'at'],
  ])('a guess is refused inside %s', async ([, schema, make, field]) => {
    const { app } = await appWith(schema);
    await expectError(app.dispatch('Set', make('2026-05-31 09:30')), 'invalid-event', `"${field}" must be`);
    await app.dispatch('Set', make('2026-05-31 09:30:00.123456+02'));
  });

  test("text that is only text, or that the user's own code parses, is left alone", async () => {
    const parsed = z.string().transform((text) => new Date(`${text.replace(' ', 'T')}Z`));
    const { app, readings } = await appWith(z.object({ text: z.string(), parsed, at: z.coerce.date().nullable() }));
    await app.dispatch('Set', { text: '2026-05-31 09:30', parsed: '2026-05-31 09:30', at: null });
    expect((await readings())[0]).toEqual({
      text: '2026-05-31 09:30',
      parsed: new Date('2026-05-31T09:30Z'),
      at: null,
    });
  });

  test.for(['2026-05-31 09:30', '2026-05-31T09:30:00', 'May 31, 2026 9:30 AM', 'Sun, 31 May 2026 11:30:00 +0200'])(
    '%s, already in the log, reads the same in every zone',
    async (at) => {
      for (const zone of ['Asia/Tokyo', 'America/Sao_Paulo']) {
        moveTo(zone);
        expect(new Date(2026, 4).getTimezoneOffset()).not.toBe(0);
        const { app, readings } = await appWith(dated);
        await app.import(set({ at }), { unchecked: true });
        expect((await readings()).map((data) => data.at.toISOString())).toEqual(
          Array(3).fill('2026-05-31T09:30:00.000Z'),
        );
      }
    },
  );
});
