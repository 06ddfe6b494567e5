import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { z } from 'zod';
import shop from '../../examples/shop/indextable.config.js';
import { ada, served } from '../http/served.js';
import { eventually } from '../support/outcomes.js';
import { shows, showsNo, test, visit } from './browser.js';
import { openForm } from './notebook.js';
import { proxyTo } from './proxy.js';

const deposit = z.object({ amount: z.number() });

test('a double click stores a command once, and a second one has to be meant', async () => {
  const { proxy, stored, fill, button, page, main } = await openForm(deposit);
  await fill({ amount: '100' });
  for (const gapMs of [0, 80, 250]) {
    await button('Send Note').click();
    await setTimeout(gapMs);
  }
  await eventually(() => expect(proxy.passed.filter((path) => path.includes('commands'))).toHaveLength(3));
  await shows(page.getByRole('status'), 'Accepted. It left book-b at revision 0');
  expect(await stored()).toEqual([{ amount: 100 }]);

  await button('Send it as another command').dblclick();
  await shows(page.getByRole('status'), 'revision 1');
  await fill({ amount: '7' });
  await shows(main, 'What you sent before was accepted');
  await button('Send Note').click();
  await shows(page.getByRole('status'), 'revision 2');
  expect(await stored()).toEqual([{ amount: 100 }, { amount: 100 }, { amount: 7 }]);
});

test('a registration whose reply is dropped, and which the browser sends again, shows its true result', async () => {
  const proxy = await proxyTo((await served(shop)).url);
  const { page, fill, button } = await visit(`${proxy.url}/#dispatch?command=RegisterUser`);
  proxy.spoil('commands', 'dropped');
  await fill(ada);
  await button('Send RegisterUser').click();
  await shows(page.getByRole('status'), 'Accepted. It left user-u1 at revision 0');
  expect(proxy.passed.filter((path) => path.includes('commands'))).toHaveLength(2);
});

test('after a 504, a cut or a hang it may have taken effect, and to try again is safe, also after a reload', async () => {
  const { proxy, stored, fill, button, page, main } = await openForm(deposit);
  for (const [at, mishap] of (['gateway-timeout', 'cut', 'hangs'] as const).entries()) {
    proxy.spoil('commands', mishap);
    await fill({ amount: String(at) });
    await button('Send Note').click();
    await shows(page.getByRole('alert'), 'It may have taken effect');
    if (mishap === 'cut') await page.reload();
    await button(mishap === 'hangs' ? 'Send Note' : 'Try again').click();
    await shows(page.getByRole('status'), `revision ${at}`);
    await showsNo(main, 'may have');
  }
  expect(await stored()).toEqual([{ amount: 0 }, { amount: 1 }, { amount: 2 }]);
});

test('a command that stored nothing, or was rejected, says so', async () => {
  const { fill, button, page, main } = await openForm(z.object({ mode: z.string() }));
  await fill({ mode: 'nothing' });
  await button('Send Note').click();
  await shows(page.locator('.wary'), 'it stored nothing');
  await fill({ mode: 'reject' });
  await button('Send Note').click();
  await shows(page.getByRole('alert'), 'rejected Not today');
  await showsNo(main, /Accepted|may have/i);
});

test('values stay with their fields when a deploy reorders them', async () => {
  const { deploy, stored, fill, button, main } = await openForm(z.object({ from: z.string(), to: z.string() }));
  await fill({ from: 'ada', to: 'bo' });
  await deploy(z.object({ to: z.string(), from: z.string() }));
  await shows(main, /\bto\s+from\b/);
  await button('Send Note').click();
  await shows(main, 'Accepted');
  expect(await stored()).toEqual([{ from: 'ada', to: 'bo' }]);
});
