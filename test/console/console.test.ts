import { execFileSync } from 'node:child_process';
import { createServer } from 'node:http';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import Fastify from 'fastify';
import { routes } from 'indextable/http';
import { chromium, type Browser, type Locator } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import market, { history } from '../cli/market.config.js';
import { installed } from '../http/installed.js';
import { ada, served } from '../http/served.js';
import { blocksOf } from '../package/follow-page.js';
import { things } from '../http/things.js';
import { gate, shopWith } from '../reactions/shop.js';
import { collect, latest, openApp } from '../support/apps.js';
import { freshLogServer } from '../support/logs.js';
import { eventually, times } from '../support/outcomes.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const executablePath = installed('CHROMIUM', 'chromium', 'chromium-browser', 'google-chrome');
let browser: Browser;

/** The test fails if the page throws, breaks its content policy, alerts, or asks another server for anything. */
async function visit(url: string, width = 1200) {
  const page = await browser.newPage({ viewport: { width, height: 800 } });
  const wrongs: string[] = [];
  page.setDefaultTimeout(30_000);
  page.on('pageerror', (error) => wrongs.push(error.message));
  page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && wrongs.push(line.text()));
  page.on('request', (request) => request.url().startsWith(new URL(url).origin) || wrongs.push(request.url()));
  page.on('dialog', (dialog) => {
    if (dialog.type() !== 'confirm') wrongs.push(dialog.message());
    return dialog.accept();
  });
  onTestFinished(async () => {
    await page.close();
    expect(wrongs).toEqual([]);
  });
  await page.goto(url);
  return {
    page,
    region: (name: string) => page.getByRole('region', { name, exact: true }),
    button: (name: string | RegExp) => page.getByRole('button', { name, exact: true }),
  };
}

const shows = (part: Locator, text: string | RegExp) =>
  eventually(async () => expect(await part.innerText()).toMatch(text));

describe.skipIf(!executablePath)('the console', () => {
  beforeAll(async () => {
    execFileSync(process.execPath, ['scripts/build-console.js']);
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser.close());

  test('shows state, lag and throughput, and pauses, resumes, verifies and rebuilds', async () => {
    const { app, url } = await served(things().config, { admin: true });
    const { page, region, button } = await visit(url);
    const card = region('things');
    await shows(card, 'live');
    await button('Pause').click();
    await shows(card, 'Paused in every process');
    await Promise.all(times(7, (n) => app.dispatch('Put', { id: `t${n}`, size: n })));
    await shows(card, /paused.*7 events/s);
    await page.getByRole('img', { name: 'Lag, events: at most 7' }).locator('canvas').waitFor();
    await button('Resume').click();
    await page.getByRole('img', { name: /^Throughput.*at most (?!0 )/ }).waitFor();
    await button('Verify').click();
    await shows(card, 'Checked 7 rows and 7 entries: no differences');
    await button('Rebuild').click();
    await shows(card, /Generation \d+ serves/);
  });

  test("the manual's live query goes on after a proxy's 503", async () => {
    const { app, url } = await served(shop);
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    await page.route('**/watch?*', (route) => route.fulfill({ status: 503 }), { times: 1 });
    await page.goto(`${url}/health/live`);
    const { text } = blocksOf('docs/reference/http.md').find(({ text }) => text.includes('new EventSource'))!;
    await page.evaluate(`window.show = (items) => (document.title = items.map(({ id }) => id)); ${text}`);
    await app.dispatch('RegisterUser', ada);
    await eventually(async () => expect(await page.title()).toBe('u1'));
  });

  test("shows a rebuild's progress, and cancels it", async () => {
    const log = await freshLogServer();
    const { app, url } = await served(things().config, { admin: true }, { log: log.url });
    await app.dispatch('Put', { id: 'a' });
    await app.query('things').get('a', latest);
    const { region, button } = await visit(url);
    log.faults.hold(0n);
    await button('Rebuild').click();
    await region('things')
      .getByRole('progressbar', { name: /Building generation \d+: replaying/ })
      .waitFor();
    await button('Cancel rebuild').click();
    await shows(region('things'), 'The rebuild is cancelled');
    log.faults.clear();
  });

  test('shows a halt, and a server that has gone', async () => {
    const { app, url, server } = await served(things().config);
    await app.dispatch('Put', { id: 'a', postcode: 'poison' });
    const { page, region } = await visit(url);
    await shows(page.getByRole('list', { name: 'Problems' }), /has halted.*thing-a.*<b>now<\/b>/);
    await shows(region('things'), 'halted');
    expect(await page.getByRole('button').count()).toBe(0);
    await server.close();
    await shows(page.getByRole('alert'), 'does not answer');
  });

  test('goes from a key to an entry to a row by keyboard alone, and shows markup as text', async () => {
    const { app, url } = await served(shop);
    await app.dispatch('RegisterUser', { ...ada, userId: MARKUP, name: MARKUP, city: MARKUP });
    await app.query('users').get(MARKUP, latest);
    const { page, region } = await visit(url);
    const tabTo = async (target: Locator, key: string) => {
      await target.waitFor();
      for (let tabs = 0; !(await target.evaluate((element) => element.matches(':focus'))); tabs++) {
        expect(tabs).toBeLessThan(12);
        await page.keyboard.press('Tab');
      }
      await page.keyboard.press(key);
    };
    await tabTo(page.getByRole('link', { name: 'Explorer' }), 'Enter');
    await tabTo(page.getByLabel('Index'), 'ArrowDown');
    await tabTo(region('Keys').getByRole('button', { name: MARKUP }), 'Enter');
    await tabTo(region('Entries').getByRole('button', { name: MARKUP }), 'Space');
    await shows(region('Entries'), '1 hop: read 1 entry and 0 rows');
    await shows(region('Row'), `"name": "${MARKUP}"`);
    expect(await page.locator('main img').count()).toBe(0);
  });

  test('pages and searches keys, also composite and typed ones', async () => {
    const { app, url } = await served(things().config);
    const thing = (n: number) => ({ id: `t${n}`, postcode: `P${10 + n}`, open: n > 0, at: new Date(n) });
    await Promise.all(times(15, (n) => app.dispatch('Put', thing(n))));
    await app.query('things').get('t0', latest);
    const { page, region, button } = await visit(`${url}/#explorer`);
    await button('Next').click();
    await shows(region('Keys'), /Find\s+P22/);
    await page.getByLabel('postcode starts with').fill('P11');
    await button('Find').click();
    await shows(region('Keys'), /Find\s+P11\s+1$/);
    await page.getByLabel('Index').selectOption('byOpenAt');
    await button(/^true · 1970-01-01T00:00:00.003Z/).click();
    await shows(region('Entries'), /2 hops.*t3/s);
  });

  test('shows joins, totals and conditions, and follows keys on paths and computed fields', async () => {
    const { app, url } = await served(market);
    await app.import(history);
    await app.query('sales').get('a', latest);
    const { page, region, button } = await visit(url);
    await shows(region('sales'), 'Join buyer: from buyers by buyerId · copies city');
    await shows(
      region('sales'),
      'Totals revenue: by month, lines.sellerId · sums lines.cents · where status is not void',
    );
    await page.getByRole('link', { name: 'Explorer' }).click();
    await page.getByLabel('Index').selectOption('bySeller');
    await button(/^s2/).click();
    await shows(region('Entries'), /c\s+Lyon/);
    await page.getByLabel('Index').selectOption('bySize');
    await shows(page.getByRole('main'), 'where lines.cents is at least 1 · where status is one of open, void');
    await button(/^3/).click();
    await shows(region('Entries'), /1 row\s+a$/);
  });

  test('charts the distribution of keys, with the advice', async () => {
    const { app, url } = await served(things().config, { admin: true });
    const data = (n: number) => ({ postcode: n % 10 ? MARKUP : `P${n}`, open: n % 2 === 0 });
    await app.import(times(1_000, (n) => ({ stream: `thing-${n}`, type: 'Put', data: data(n) })));
    await app.query('things').get('0', latest);
    const { page, region, button } = await visit(`${url}/#advice`);
    await button('Measure').click();
    await shows(region('byPostcode'), /a poor fit.*skewed/s);
    const bars = region('byPostcode').getByRole('table', { name: 'Commonest keys' }).getByRole('row');
    await shows(bars.first(), /^<img src=x onerror=alert\(1\)>\s+90%$/);
    const widthOf = async (at: number) => (await bars.nth(at).locator('.bar').boundingBox())!.width;
    expect(await widthOf(0)).toBeGreaterThan(50 * (await widthOf(1)));
    await page.getByLabel('Candidate field').fill('open');
    await button('Measure').click();
    await shows(region('open (candidate)'), 'few-values');
  });

  test('lists parked events, and discards and retries them', async () => {
    const { config, faults } = things({ onError: 'park' });
    const { app, url } = await served(config, { admin: true });
    for (const id of [MARKUP, 'b']) await app.dispatch('Put', { id, postcode: 'poison' });
    await app.query('things').get('c', latest);
    const { page, button } = await visit(`${url}/#parked`);
    await shows(page.getByRole('listitem').first(), /<img src=x.*<b>now<\/b>/s);
    await button('Discard').first().click();
    await shows(page.getByRole('status'), 'Still parked: 1 event');
    await eventually(async () => expect(await page.getByRole('listitem').count()).toBe(1));
    faults.poison = 'mended';
    await button('Retry').click();
    await shows(page.getByRole('main'), 'No events are parked');
    expect((await collect(app.query('things').scan())).map(({ id }) => id)).toEqual(['b']);
  });

  test("shows a reaction's state, queued and parked events and next timer, also on a phone", async () => {
    const { open, opened } = gate();
    const config = shopWith(
      {
        Placed: ({ streamId: id }, { schedule }) =>
          id === 'timed' ? schedule('Note', { id }, { at: new Date('2099-01-01') }) : opened,
        Paid: () => Promise.reject(new Error('no mail')),
      },
      { attempts: 1, timeout: 120_000 },
    );
    const { app, url } = await served(config, { admin: true });
    onTestFinished(open);
    for (const id of ['timed', 'slow', 'slow']) await app.dispatch('Place', { id });
    await app.dispatch('Pay', { id: 'a' });
    const { page, region } = await visit(url, 360);
    const row = region('Reactions').getByRole('row', { name: 'mailer' });
    await shows(row, /^mailer\s+catching-up\s+2\s+1\s+2099-01-01T00:00:00.000Z$/);
    open();
    await shows(row, /^mailer\s+live\s+0\s+1\s/);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    await page.getByRole('link', { name: 'Parked' }).click();
    await shows(page.getByRole('main'), 'The reaction mailer has 1 parked event');
  });

  test('asks for the token, then dispatches a command with typed fields', async () => {
    const { app, url } = await served(things().config, { token: 's3cret' });
    const { page, button } = await visit(`${url}/#dispatch`);
    const signIn = async (token: string) => {
      await page.getByLabel('Token').fill(token);
      await page.keyboard.press('Enter');
    };
    await signIn('wrong');
    await shows(page.getByRole('alert'), 'refused this token');
    await signIn('s3cret');

    const fields = { id: 'a', postcode: '01234', size: '1.5', tags: '["x"', at: '2024-05-31T09:30:00Z' };
    for (const [name, text] of Object.entries(fields)) await page.getByLabel(name, { exact: true }).fill(text);
    await page.getByLabel('open').selectOption('false');
    for (const [tags, error] of [
      ['["x"', 'tags is not JSON'],
      ['[1]', /invalid-input.*tags\.0/],
    ] as const) {
      await page.getByLabel('tags').fill(tags);
      await button('Dispatch Put').click();
      await shows(page.getByRole('alert'), error);
    }
    await page.getByLabel('tags').fill('["x"]');
    await button('Dispatch Put').click();
    await shows(page.getByRole('status'), 'Stream thing-a is at revision 0');
    const row = { postcode: '01234', size: 1.5, open: false, tags: ['x'], at: new Date(fields.at) };
    expect(await app.query('things').get('a', latest)).toEqual({ id: 'a', row });
    await page.reload();
    await button('Dispatch Put').waitFor();
  });

  test('works under a prefix, and fits a phone in every view', async () => {
    const app = await openApp(things({ onError: 'park' }).config);
    await app.dispatch('Put', { id: 'a', postcode: 'W'.repeat(200) });
    await app.dispatch('Put', { id: 'W'.repeat(200), postcode: 'poison' });
    await app.query('things').get('a', latest);
    const fastify = Fastify({ forceCloseConnections: true }).register(routes, {
      app,
      admin: true,
      prefix: '/read/models',
    });
    onTestFinished(() => fastify.close());
    const { page } = await visit(`${await fastify.listen({ host: '127.0.0.1', port: 0 })}/read/models`, 360);
    const views = { Projections: 'Lag', Explorer: 'WWW', Advice: 'Measure', Parked: 'WWW', Dispatch: 'Command' };
    for (const [name, text] of Object.entries(views)) {
      await page.getByRole('link', { name }).click();
      await shows(page.getByRole('main'), new RegExp(`^${name}.*${text}`, 's'));
      expect(await page.evaluate('document.documentElement.scrollWidth'), name).toBe(360);
    }
  });

  test("is neither driven nor framed by another site's page", async () => {
    const { app, url } = await served(shop, { admin: true });
    const site = createServer((_, response) =>
      response.setHeader('content-type', 'text/html').end(`<iframe src="${url}"></iframe>`),
    );
    await once(site.listen(0, '127.0.0.1'), 'listening');
    const page = await browser.newPage();
    onTestFinished(() => page.close().then(() => void site.close()));
    await page.goto(`http://127.0.0.1:${(site.address() as AddressInfo).port}`);
    expect(await page.frames()[1]!.title()).not.toContain('indextable');
    const answered = page.waitForResponse(`${url}/projections/users/pause`);
    await page.evaluate(`fetch('${url}/projections/users/pause', { method: 'POST', mode: 'no-cors' }).catch(() => {})`);
    expect((await answered).status()).toBe(403);
    expect((await app.status()).projections[0]!.state).not.toBe('paused');
  });
});
