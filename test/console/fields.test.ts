import { expect } from 'vitest';
import { z } from 'zod';
import { eventually, times } from '../support/outcomes.js';
import { PHONE, shows, showsNo, test } from './browser.js';
import { everyKind, openForm } from './notebook.js';

test('it asks for what was left untouched, and has a control for each kind of field', async () => {
  const { proxy, stored, fill, field, button, main, page } = await openForm(everyKind);
  await shows(main, /As on the parcel.*default: 1/s);
  await button('Send Note').click();
  await shows(page.getByRole('alert'), 'It was not sent. See the 7 marked fields');
  expect(proxy.passed.filter((path) => path.includes('commands'))).toEqual([]);

  const choices = {
    status: 'shipped',
    isGift: 'false',
    zip: 'text',
    code: 'a number',
    address: '{ floor, street }',
    payment: 'card',
    labels: '{ … }',
  };
  for (const [name, label] of Object.entries(choices))
    await page.getByRole('combobox', { name, exact: true }).selectOption(label);
  for (let lines = 0; lines < 2; lines++) await button('Add to lines').click();
  await field('sku').last().fill('kept');
  await field('quantity').last().fill('2');
  await button('Remove lines 1').click();
  await fill({
    name: 'Ada',
    'zip, text': '01234',
    'code, a number': '007',
    last4: '0042',
    'spot 1': '1',
    'spot 2': '-2.5',
  });
  await field('Send street empty').check();
  await button('Add to labels').click();
  await field('value').fill('3');
  await field('name').last().fill('__proto__x');
  await button('Send Note').click();
  await shows(main, 'Accepted');
  expect(await stored()).toEqual([
    {
      ...{ name: 'Ada', status: 'shipped', isGift: false, copies: 1, zip: '01234', code: 7, address: { street: '' } },
      ...{ lines: [{ sku: 'kept', quantity: 2 }], payment: { by: 'card', last4: '0042' } },
      ...{ labels: { __proto__x: 3 }, spot: [1, -2.5] },
    },
  ]);
});

test("each of the server's errors stands at its field, and the first is brought into view", async () => {
  const names = times(12, (at) => `f${at}`);
  const input = z.object({
    ...Object.fromEntries(names.map((name) => [name, z.string().min(2, `${name} is short`)])),
    list: z.array(z.int()),
  });
  const { fill, field, button, main } = await openForm(input, PHONE);
  await button('Add to list').click();
  await fill({ ...Object.fromEntries(names.map((name) => [name, 'x'])), 'list 1': '1.5' });
  await button('Send Note').click();
  await shows(
    main,
    new RegExp(
      `${names.map((name) => `${name}\\s+${name} is short`).join('\\s+')}.*list 1\\s+Invalid input: expected int`,
      's',
    ),
  );
  await eventually(async () => expect((await field('f0').boundingBox())!.y).toBeGreaterThan(0));
  expect(await field('f0').evaluate((element) => element.matches(':focus'))).toBe(true);
});

test('in German, 19,99 is never 1999, and no number is rounded or guessed', async () => {
  const { stored, field, button, main } = await openForm(z.object({ price: z.number() }), { locale: 'de-DE' });
  const answers = {
    '19,99': 'revision 0',
    '1.999': 'could be 1999 or 1.9990',
    '1,999': 'could be 1999 or 1.9990',
    '1.999,50': 'digits alone',
    '9007199254740993': 'would be rounded to 9007199254740992',
    '9.007199254740993e15': 'would be rounded',
    '1e999': 'would be rounded',
    ' 0.125 ': 'revision 1',
  };
  for (const [typed, answer] of Object.entries(answers)) {
    await field('price').clear();
    await field('price').pressSequentially(typed);
    await button('Send Note').click();
    await shows(main, answer);
  }
  expect(await stored()).toEqual([{ price: 19.99 }, { price: 0.125 }]);
});

test('a time is entered in a zone that is shown, and one that does not exist is refused', async () => {
  const input = z.object({ at: z.coerce.date().optional() });
  const { proxy, stored, fill, field, button, main } = await openForm(input, {
    timezoneId: 'Europe/Berlin',
    locale: 'en-US',
  });
  expect(await field('Zone of at').inputValue()).toBe('Europe/Berlin');
  // The control takes 30 February, and then has no value, which must not count as left out.
  await field('at').pressSequentially('02302026\t100000A');
  expect(await field('at').evaluate((element: HTMLInputElement) => element.validity.badInput)).toBe(true);
  await button('Send Note').click();
  await fill({ at: '2026-03-29T02:30' });
  await button('Send Note').click();
  await shows(main, 'There is no such time in Europe/Berlin');
  expect(proxy.passed.filter((path) => path.includes('commands'))).toEqual([]);

  await fill({ at: '2026-05-31T09:30' });
  await showsNo(main, 'no such time');
  await button('Send Note').click();
  await shows(main, 'revision 0');
  await field('Zone of at').selectOption('UTC');
  await button('Send Note').click();
  await shows(main, 'revision 1');
  expect(await stored()).toEqual([{ at: '2026-05-31T07:30:00.000Z' }, { at: '2026-05-31T09:30:00.000Z' }]);
});

test('it takes a recursive input, an intersection, and a value of any kind', async () => {
  const tree = z.object({
    leaf: z.unknown(),
    get more() {
      return tree.optional();
    },
  });
  const { stored, fill, page, button, main } = await openForm(
    z.intersection(z.object({ tree }), z.object({ size: z.number() })),
  );
  const choice = (name: string) => page.getByRole('combobox', { name, exact: true });
  await choice('leaf').selectOption('null');
  await choice('more').selectOption('{ leaf, more }');
  await choice('leaf').last().selectOption('JSON');
  await fill({ size: '1', 'leaf, JSON': '[9007199254740993]' });
  await button('Send Note').click();
  await shows(main, 'would be read as 9007199254740992');
  await fill({ 'leaf, JSON': '[1]' });
  await button('Send Note').click();
  await shows(main, 'Accepted');
  expect(await stored()).toEqual([{ tree: { leaf: null, more: { leaf: [1] } }, size: 1 }]);
});
