import { existsSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { defineEvents, defineProjection, versioned } from 'indextable';
import { createTestApp, givenLog, givenStream } from 'indextable/testing';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import shop from '../../examples/shop/indextable.config.js';
import { order } from '../../examples/shop/orders.js';
import { user, users } from '../../examples/shop/users.js';
import { history, sales } from '../cli/market.config.js';

const ada = { email: 'ada@example.com', name: 'Ada', city: 'London' };
const registered = { type: 'UserRegistered', data: ada } as const;

const failureOf = (check: Promise<void>) =>
  check.then(
    () => 'It passed',
    (error) => stripVTControlCharacters(error.message),
  );

describe('givenStream', () => {
  const changeEmail = givenStream(user, [registered]).when('ChangeEmail', { userId: 'u7', email: 'new@example.com' });
  const registerAgain = givenStream(user, [registered]).when('RegisterUser', { userId: 'u7', ...ada });

  it('shows how the events differ from those expected', async () => {
    await changeEmail.thenEvents([{ type: 'EmailChanged', data: { email: 'new@example.com' } }]);
    const failure = await failureOf(
      changeEmail.thenEvents([{ type: 'EmailChanged', data: { email: 'other@example.com' } }]),
    );
    expect(failure).toMatch(/^\+ +email: 'new@example.com'$/m);
    expect(failure).toMatch(/^- +email: 'other@example.com'$/m);
  });

  it('takes a rejection for any reason, an exact one or a pattern', async () => {
    for (const reason of [undefined, 'already registered', /already/]) await registerAgain.thenRejected(reason);
    for (const reason of ['already', /unknown/]) {
      expect(await failureOf(registerAgain.thenRejected(reason))).toContain('already registered');
    }
  });

  it('shows the events of a command that should have been rejected, and the reverse', async () => {
    expect(await failureOf(changeEmail.thenRejected())).toContain('EmailChanged');
    expect(await failureOf(registerAgain.thenEvents([]))).toContain('already registered');
  });

  it('gives the command the time that the test chose', async () => {
    const now = new Date('2027-01-31T09:30:00Z');
    await givenStream(order)
      .when('PlaceOrder', { orderId: 'o1', customerId: 'u7', total: 5 }, { now })
      .thenEvents([{ type: 'OrderPlaced', data: { customerId: 'u7', total: 5, placedAt: now } }]);
  });

  it('does not take a bad history or input for a rejection', async () => {
    const badHistory = givenStream(user, [{ type: 'EmailChanged', data: {} as never }]).when('DeleteUser', {
      userId: 'u7',
    });
    await expect(badHistory.thenRejected()).rejects.toMatchObject({ code: 'invalid-event' });
    const badInput = givenStream(user).when('DeleteUser', {} as never);
    await expect(badInput.thenRejected()).rejects.toMatchObject({ code: 'invalid-input' });
  });
});

describe('givenLog', () => {
  const scenario = givenLog(users, [
    { stream: 'user-u7', ...registered },
    { stream: 'user-u7', type: 'EmailChanged', data: { email: 'new@example.com' } },
  ]);

  it('shows how the rows differ from those expected', async () => {
    await scenario.thenRows({ u7: { ...ada, email: 'new@example.com' } });
    expect(await failureOf(scenario.thenRows({ u7: ada }))).toMatch(/^\+ +email: 'new@example.com'/m);
  });

  it('shows how a lookup differs from the one expected', async () => {
    await scenario.thenLookup('byEmail', 'NEW@example.com', ['u7']);
    expect(await failureOf(scenario.thenLookup('byEmail', 'ada@example.com', ['u7']))).toMatch(/^- +'u7'/m);
  });
});

describe('givenLog with joins and totals', () => {
  const scenario = givenLog(sales, history);

  it('compares rows with what is joined, from events that only the other projection knows', async () => {
    const joined = givenLog(sales, [history[0]!, history[3]!]);
    const row = { ...(history[3]!.data as { buyerId: string; placedAt: Date; lines: [] }), status: 'open' as const };
    await joined.thenRows({ b: { ...row, buyer: null } });
    await scenario.thenLookup('byCity', 'Lyon', ['a', 'c']);
    expect(await failureOf(joined.thenRows({ b: { ...row, buyer: { city: 7 } } }))).toContain('buyer: null');
  });

  it("refuses an event that does not fit the other projection's schemas", async () => {
    const check = (type: string) => failureOf(givenLog(sales, [{ stream: 'buyer-1', type, data: {} }]).thenRows({}));
    expect(await check('Moved')).toMatch(/does not fit the schema of Moved: city/);
    expect(await check('Left')).toMatch(/unknown event type "Left" \(known: .*Moved/);
  });

  it("takes an event in today's shape of the projection that reads its stream", async () => {
    const named = z.object({ name: z.string() });
    const shared = {
      version: 1,
      row: named,
      on: { Named: (_: unknown, { data }: { data: { name: string } }) => data },
    };
    const upcast = versioned(z.object({ title: z.string() })).upcast(named, ({ title }) => ({ name: title }));
    const shelves = defineProjection({
      ...shared,
      name: 'shelves',
      category: 'shelf',
      events: defineEvents({ Named: upcast }),
    });
    const books = defineProjection({
      ...{ ...shared, name: 'books', category: 'book', events: defineEvents({ Named: named }) },
      joins: { shelf: { from: shelves, by: 'name', copy: ['name'] } },
    });
    await givenLog(books, [
      { stream: 'shelf-1', type: 'Named', data: { name: 'Poetry' } },
      { stream: 'book-b', type: 'Named', data: { name: '1' } },
    ]).thenRows({ b: { name: '1', shelf: { name: 'Poetry' } } });
  });

  it('shows how a total differs from the one expected', async () => {
    await scenario.thenTotal('revenue', ['2024-03', 's1'], { count: 2, sum: { 'lines.cents': 600 } });
    await scenario.thenTotal('revenue', ['2024-05', 's1'], undefined);
    await scenario.thenTotal('all', [], { count: 3 });
    const wrong = { count: 2, sum: { 'lines.cents': 601 } };
    expect(await failureOf(scenario.thenTotal('revenue', ['2024-03', 's1'], wrong))).toMatch(
      /^\+ +'lines.cents': 600/m,
    );
    expect(await failureOf(scenario.thenTotal('byCity', 'Lyon', undefined))).toContain('count: 2');
    expect(await failureOf(scenario.thenTotal('profit', [], undefined))).toContain('unknown totals "profit"');
    expect(await failureOf(scenario.thenTotal('revenue', '2024-03', undefined))).toContain('needs all 2 parts');
  });
});

it('gives a throwaway app whose store goes when it closes', async () => {
  const app = await createTestApp(shop);
  await app.dispatch('RegisterUser', { userId: 'u7', ...ada });
  await expect(app.dispatch('RegisterUser', { userId: 'u8', ...ada })).rejects.toMatchObject({ code: 'duplicate-key' });
  const folder = (await app.status()).store.replace('embedded store at ', '');
  expect(existsSync(folder)).toBe(true);
  await app.close();
  expect(existsSync(folder)).toBe(false);
});
