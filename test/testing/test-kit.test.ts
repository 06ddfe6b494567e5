import { existsSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { createTestApp, givenLog, givenStream } from 'indextable/testing';
import { describe, expect, it } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { order } from '../../examples/shop/orders.js';
import { user, users } from '../../examples/shop/users.js';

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

it('gives a throwaway app whose store goes when it closes', async () => {
  const app = await createTestApp(shop);
  await app.dispatch('RegisterUser', { userId: 'u7', ...ada });
  await expect(app.dispatch('RegisterUser', { userId: 'u8', ...ada })).rejects.toMatchObject({ code: 'duplicate-key' });
  const folder = (await app.status()).store.replace('embedded store at ', '');
  expect(existsSync(folder)).toBe(true);
  await app.close();
  expect(existsSync(folder)).toBe(false);
});
