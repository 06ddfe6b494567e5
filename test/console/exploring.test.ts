import type { Locator } from 'playwright-core';
import { expect } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import market, { history } from '../cli/market.config.js';
import { ada, served } from '../http/served.js';
import { things } from '../http/things.js';
import { latest } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { MARKUP, PHONE, shows, showsNo, test, visit } from './browser.js';
import { proxyTo } from './proxy.js';

async function servedThings(count: number) {
  const server = await served(things().config, { admin: true });
  const data = (n: number) => ({ postcode: `P${100 + n}`, open: n > 0, at: new Date(n) });
  await server.app.import(times(count, (n) => ({ stream: `thing-t${n}`, type: 'Put', data: data(n) })));
  await server.app.query('things').get('t0', latest);
  return server;
}

test('it goes from a key to an entry to a row by keyboard alone, and shows markup as text', async () => {
  const { app, url } = await served(shop);
  await app.dispatch('RegisterUser', { ...ada, userId: MARKUP, name: MARKUP, city: MARKUP });
  await app.query('users').get(MARKUP, latest);
  const { page, region, link, field } = await visit(url);
  const tabTo = async (target: Locator, key: string) => {
    await target.waitFor();
    for (let tabs = 0; !(await target.evaluate((element) => element.matches(':focus'))); tabs++) {
      expect(tabs).toBeLessThan(12);
      await page.keyboard.press('Tab');
    }
    await page.keyboard.press(key);
  };
  await tabTo(link('Explorer'), 'Enter');
  await tabTo(field('Table'), 'ArrowDown');
  await tabTo(region('Keys').getByRole('link', { name: MARKUP }), 'Enter');
  await tabTo(region('Entries').getByRole('link', { name: MARKUP }), 'Enter');
  await shows(region('Entries'), '1 hop: read 1 entry and 0 rows');
  await shows(region('Row'), `"name": "${MARKUP}"`);
  expect(await page.locator('main img').count()).toBe(0);
});

test('reload, Back and a shared link keep the table, page, key and row', async () => {
  const { url } = await servedThings(60);
  const { page, region, button, link, field } = await visit(`${url}/#explorer`);
  await field('Table').selectOption('byOpenAt');
  await button('Next').click();
  await link(/^true · 1970-01-01T00:00:00.055Z/).click();
  await link('t55').click();
  const everything = /Page 2.*Entries of true.*"postcode": "P155"/s;
  await shows((await visit(page.url())).main, everything);
  await page.reload();
  await shows(page.getByRole('main'), everything);
  await page.goBack();
  await shows(region('Row'), 'Choose an entry');
  await button('Previous').click();
  await shows(region('Keys'), /Find\s+false.*Page 1/s);
  await page.goto(`${url}/#explorer?table=gone`);
  await shows(page.getByRole('main'), 'no table “gone”');
});

test('a row follows its changes, and goes with a search for another; an empty search says why', async () => {
  const { app, url } = await servedThings(2);
  const { region, button, link, fill, main } = await visit(`${url}/#explorer`);
  await link(/^P100/).click();
  await link(/^t0/).click();
  await shows(region('Row'), '"open": false');
  await app.dispatch('Put', { id: 't0', open: true });
  await shows(region('Row'), '"open": true');
  await fill({ 'postcode starts with': 'p101' });
  await button('Find').click();
  await shows(region('Keys'), 'No key starts with p101. Capitals count.');
  await showsNo(main, /t0|P100/);
  await app.pause('things');
  await app.dispatch('Put', { id: 't9' });
  await shows(main, /things is paused, so this may be out of date. Its lag: 1 event/);
});

test('it shows loading, never a late reply for an earlier choice, and recovers from a network cut', async () => {
  const proxy = await proxyTo((await servedThings(60)).url);
  const { region, button, link, main } = await visit(`${proxy.url}/#explorer`);
  proxy.mishapFor = (path) => (path.includes('key=P100') ? 3_000 : undefined);
  await link(/^P100/).click();
  await shows(region('Entries'), 'Loading');
  await link(/^P101/).click();
  await shows(region('Entries'), /\bt1\b/);
  proxy.isDown = true;
  await shows(region('Keys'), 'does not answer');
  proxy.isDown = false;
  await button('Next').click();
  await shows(region('Keys'), 'P159');
  await showsNo(main, /does not answer|\bt0\b/);
});

test("on a phone, a tapped key's entries are on the screen", async () => {
  const { url } = await servedThings(50);
  const { link, region } = await visit(`${url}/#explorer`, PHONE);
  await link(/^P149/).click();
  await eventually(async () => {
    const { y, height } = (await link(/^t49/).boundingBox())!;
    expect([y > 0, y + height < PHONE.viewport.height]).toEqual([true, true]);
  });
  await link('← Keys').click();
  await region('Keys').waitFor();
});

test('it filters entries, charts totals, and shows the history of a row', async () => {
  const { app, url } = await served(market, { admin: true });
  await app.import([...history, { stream: 'sale-a', type: 'Voided', data: {} }]);
  await app.query('sales').get('a', latest);
  const { page, region, button, link, field, fill, main } = await visit(url);
  await shows(
    region('sales'),
    /Join buyer: from buyers by buyerId · copies city.*Totals revenue: by month, lines.sellerId/s,
  );
  await link('Explorer').click();
  await page.getByText('Add a filter', { exact: true }).click();
  for (const [path, kind, value] of [
    ['status', 'is not', 'void'],
    ['lines.cents', 'is at least', '100'],
  ] as const) {
    await fill({ Field: path, Value: value });
    await page.getByRole('combobox', { name: /^Test/ }).selectOption(kind);
    await button('Filter').click();
    await link(`Remove the filter where ${path} ${kind} ${value}`).waitFor();
  }
  await eventually(async () =>
    expect(await region('Entries').getByRole('listitem').allInnerTexts()).toEqual([expect.stringMatching(/^b\b/)]),
  );
  await link('Remove the filter where status is not void').click();
  await link(/^a /).click();
  await link('Its history').click();
  await shows(region('History'), /Placed in sale-a.*Voided in sale-a.*status\s+"open"\s+"void"$/s);
  await link('sale-a').first().click();
  await shows(region('Stream'), /Placed.*"sellerId": "007".*Voided/s);

  await link('Explorer').click();
  await field('Table').selectOption('revenue (totals)');
  await shows(region('Chart'), /2024-03 · s1\s+300\s+2024-04 · s2\s+50/);
  const widthOf = async (at: number) => (await page.locator('.bar').nth(at).boundingBox())!.width;
  expect((await widthOf(0)) / (await widthOf(1))).toBeCloseTo(6, 0);
  await link('2024-04').click();
  await shows(region('Groups'), /lines.cents\s+2024-04\s+s2\s+1\s+50\s*$/);
  await field('Table').selectOption('all (totals)');
  await shows(main, /Rows\s+3/);
});

test('it charts the distribution of keys, takes the composite key that it advises, and keeps its report', async () => {
  const { app, url } = await served(things().config, { admin: true });
  const data = (n: number) => ({ postcode: n % 10 ? MARKUP : `P${n}`, open: n % 2 === 0, size: n });
  await app.import(times(1_000, (n) => ({ stream: `thing-${n}`, type: 'Put', data: data(n) })));
  await app.query('things').get('0', latest);
  const { page, region, button } = await visit(`${url}/#advice`);
  await button('Measure').click();
  await shows(region('byPostcode'), /a poor fit.*skewed/s);
  const bars = region('byPostcode').getByRole('table', { name: 'Commonest keys' }).getByRole('row');
  await shows(bars.first(), /^<img src=x onerror=alert\(1\)>\s+90%$/);
  await page.getByLabel('Candidate key').fill("['open', 'size']");
  await button('Measure').click();
  await shows(region('open, size (candidate)'), 'a good fit');
  await page.reload();
  await shows(region('open, size (candidate)'), 'a good fit');
});
