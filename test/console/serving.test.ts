import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import Fastify from 'fastify';
import { routes } from 'indextable/http';
import { expect, onTestFinished } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { ada, served } from '../http/served.js';
import { things } from '../http/things.js';
import { blocksOf } from '../package/follow-page.js';
import { latest, openApp } from '../support/apps.js';
import { eventually } from '../support/outcomes.js';
import { blankPage, shows, showsNo, test, visit } from './browser.js';

test('it asks for the token, and forgets it and all drafts on signing out', async () => {
  const { url } = await served(things().config, { token: 's3cret' });
  const { page, field, button, link } = await visit(`${url}/#dispatch`);
  const signIn = async (token: string) => {
    await field('Token').fill(token);
    await page.keyboard.press('Enter');
  };
  await signIn('wrong');
  await shows(page.getByRole('alert'), 'refused this token');
  await signIn('s3cret');
  await field('postcode').fill('01234');
  await page.reload();
  expect(await field('postcode').inputValue()).toBe('01234');
  await button('Sign out').click();
  await signIn('s3cret');
  await link('Dispatch').click();
  expect(await field('postcode').inputValue()).toBe('');
});

test('without --admin it shows no event, and offers nothing but commands', async () => {
  const { app, url } = await served(things({ onError: 'park' }).config);
  await app.dispatch('Put', { id: 'a', postcode: 'poison', tags: ['private'] });
  await app.query('things').get('b', latest);
  const { page, main } = await visit(url);
  for (const view of [
    'overview',
    'events?stream=thing-a',
    'parked',
    'verify?run=1',
    'advice?run=1',
    'erase?stream=thing-a',
  ]) {
    await page.goto(`${url}/#${view}`);
    await shows(main, new RegExp(`^${view.split('?')[0]}.*--admin`, 'is'));
    await showsNo(main, /private|Its data/);
    expect(await page.getByRole('button').count()).toBe(0);
  }
});

test('it works under a prefix, and fits the smallest phone in every view', async () => {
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
  const url = `${await fastify.listen({ host: '127.0.0.1', port: 0 })}/read/models`;
  const { page, link, main } = await visit(url, { viewport: { width: 320, height: 600 } });
  const views = {
    Overview: 'Lag',
    Explorer: 'WWW',
    Events: 'Show',
    Parked: 'WWW',
    Dispatch: 'Send',
    Verify: 'Compares',
    Advice: 'Measure',
    Erase: 'Preview',
  };
  const tabs = [];
  for (const [name, text] of Object.entries(views)) {
    await link(name).click();
    await shows(main, new RegExp(`^${name}.*${text}`, 's'));
    expect(await page.evaluate('document.documentElement.scrollWidth'), name).toBe(320);
    tabs.push(
      await link(name).evaluate((tab) => [tab.scrollWidth - tab.clientWidth, tab.getBoundingClientRect().toJSON()]),
    );
  }
  for (const [at, [overflow, { left, top }]] of tabs.entries()) {
    const before = tabs[at - 1]?.[1];
    expect(overflow).toBe(0);
    if (before?.top === top) expect(left - before.right).toBeGreaterThanOrEqual(12);
  }
});

test("the manual's live query goes on after a proxy's 503", async () => {
  const { app, url } = await served(shop);
  const page = await blankPage();
  await page.route('**/watch?*', (route) => route.fulfill({ status: 503 }), { times: 1 });
  await page.goto(`${url}/health/live`);
  const { text } = blocksOf('docs/reference/http.md').find(({ text }) => text.includes('new EventSource'))!;
  await page.evaluate(`window.show = (items) => (document.title = items.map(({ id }) => id)); ${text}`);
  await app.dispatch('RegisterUser', ada);
  await eventually(async () => expect(await page.title()).toBe('u1'));
});

test("is neither driven nor framed by another site's page", async () => {
  const { app, url } = await served(shop, { admin: true });
  const site = createServer((_, response) =>
    response.setHeader('content-type', 'text/html').end(`<iframe src="${url}"></iframe>`),
  );
  await once(site.listen(0, '127.0.0.1'), 'listening');
  const page = await blankPage();
  onTestFinished(() => site.close().closeAllConnections());
  await page.goto(`http://127.0.0.1:${(site.address() as AddressInfo).port}`);
  expect(await page.frames()[1]!.title()).not.toContain('indextable');
  const answered = page.waitForResponse(`${url}/projections/users/pause`);
  await page.evaluate(`fetch('${url}/projections/users/pause', { method: 'POST', mode: 'no-cors' }).catch(() => {})`);
  expect((await answered).status()).toBe(403);
  expect((await app.status()).projections[0]!.state).not.toBe('paused');
});
