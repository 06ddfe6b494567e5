// Set SCREENSHOTS to a folder to keep a picture of each page.
import { createRequire } from 'node:module';
import { readFileSync } from 'node:fs';
import type { AxeResults } from 'axe-core';
import { defineApp } from 'indextable';
import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { fillShop } from '../../examples/shop/fill-shop.js';
import { sampleData } from '../../examples/shop/sample-data.js';
import shop from '../../examples/shop/whole-shop.config.js';
import { served } from '../http/served.js';
import { things } from '../http/things.js';
import { shopWith } from '../reactions/shop.js';
import { latest, openApp } from '../support/apps.js';
import { embedded } from '../support/stores.js';
import { shows, showsNo, test, visit } from './browser.js';
import { everyKind, openForm } from './notebook.js';
import { proxyTo } from './proxy.js';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const WIDTHS = { wide: 1200, phone: 360 };

/** Wide and on a phone, light and dark. */
async function expectToLookRight(page: Page, name: string) {
  await showsNo(page.getByRole('main'), /Loading…|Verifying…|Measuring…/);
  await page.evaluate(`window.axe || (() => { ${AXE} })()`);
  for (const [size, width] of Object.entries(WIDTHS)) {
    for (const colorScheme of ['light', 'dark'] as const) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      const { violations } = await page.evaluate<AxeResults>('axe.run()');
      const where = `${name}-${size}-${colorScheme}`;
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${where}.png`, fullPage: true });
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      expect
        .soft(
          serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
          where,
        )
        .toEqual([]);
      expect.soft(await page.evaluate('document.documentElement.scrollWidth'), where).toBe(width);
    }
  }
}

async function expectAllToLookRight(page: Page, views: Record<string, [place: string, text: string | RegExp]>) {
  for (const [name, [place, text]] of Object.entries(views)) {
    await page.evaluate(`location.hash = ${JSON.stringify(place)}`);
    await shows(page.getByRole('main'), text);
    await expectToLookRight(page, name);
  }
}

test('each view of a healthy shop fits, and axe finds nothing serious', async () => {
  const { app, url } = await served(shop, { admin: true }, { services: { mail: { send: async () => {} } } });
  const { page } = await visit(url);
  await shows(page.getByRole('main'), 'live');
  await fillShop(app, sampleData());
  await app.dispatch('ChangeEmail', { userId: 'u1', email: 'ada@new.example.com' });
  await app.dispatch('PlaceOrder', { orderId: 'new', customerId: 'u1', total: 4.5 });
  await app.query('sales').get('a', latest);
  await expectAllToLookRight(page, {
    explorer: ['explorer?projection=users&table=byCity&key=London&id=u1', '"name": "Ada"'],
    overview: ['overview?timers=fulfilment', 'Set by'],
    totals: ['explorer?projection=sales&table=totals.revenue', 'Japan'],
    history: ['events?projection=users&id=u1', 'ada@new'],
    stream: ['events?stream=user-u1', 'revision 1'],
    parked: ['parked', 'No events'],
    dispatch: ['dispatch?command=PlaceOrder', 'customerId'],
    verify: ['verify?projection=users&run=1', 'No differences'],
    advice: ['advice?projection=users&run=1', 'Distinct keys'],
    erase: ['erase?stream=user-u1', 'To confirm'],
  });
});

test('so does each view of an app in trouble', async () => {
  const store = embedded.fresh();
  const [halting, parking] = [things().config, things({ onError: 'park', name: 'parking' }).config];
  const earlier = await openApp(things({ name: 'retired' }).config, { store });
  await earlier.query('retired').get('a', latest);
  await earlier.close();
  const { aggregates, reactions } = shopWith({ Paid: () => Promise.reject(new Error('no mail')) }, { attempts: 1 });
  const projections = [...halting.projections, ...parking.projections];
  const config = defineApp({ aggregates: [...halting.aggregates, ...aggregates], projections, reactions });
  const { app, url } = await served(config, { admin: true, token: 's3cret' }, { store });
  await app.dispatch('Put', { id: 'a', postcode: 'N1', size: 2 });
  for (const { name } of projections) await app.query(name).get('a', latest);
  const table = { name: (await app.status()).projections[1]!.tables!.rows, spread: 'hash' } as const;
  await (await embedded.open(store)).commit({ writes: [{ table, deletes: ['a'] }] });
  await app.dispatch('Put', { id: 'b', postcode: 'poison' });
  await app.dispatch('Pay', { id: 'o1' });
  const proxy = await proxyTo(url);
  const { page, field } = await visit(proxy.url);
  await field('Token').waitFor();
  await expectToLookRight(page, 'sign-in');
  await field('Token').fill('s3cret');
  await page.keyboard.press('Enter');
  await expectAllToLookRight(page, {
    'overview-trouble': ['overview', /"poison".*Leftovers/s],
    'explorer-trouble': ['explorer?search=n&where={"size":{"from":"1"}}', 'out of date'],
    'parked-trouble': ['parked', 'no mail'],
    'verify-trouble': ['verify?projection=parking&run=1', 'Found damage'],
    'history-trouble': ['events?projection=things&id=b', 'cannot reach'],
    'advice-trouble': ['advice?field=nowhere&run=1', 'nowhere'],
    'erase-trouble': ['erase?stream=thing-x', 'no stream'],
  });
  proxy.isDown = true;
  await expectAllToLookRight(page, { 'overview-offline': ['overview', /does not answer.*unknown/s] });
});

test('and a form with each kind of field, with errors and in doubt', async () => {
  const { page, button, main } = await openForm(everyKind);
  await button('Add to lines').click();
  await page.getByRole('combobox', { name: 'payment' }).selectOption('card');
  await button('Send Note').click();
  await shows(main, 'marked fields');
  await expectToLookRight(page, 'dispatch-errors');

  const doubtful = await openForm(everyKind.pick({ name: true }));
  doubtful.proxy.spoil('commands', 'gateway-timeout');
  await doubtful.fill({ name: 'Ada' });
  await doubtful.button('Send Note').click();
  await shows(doubtful.main, 'may have');
  await expectToLookRight(doubtful.page, 'dispatch-doubt');
});
