import { defineApp, defineEvents, defineProjection, IndexTableError } from 'indextable';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { served } from '../http/served.js';
import { things } from '../http/things.js';
import { gate } from '../reactions/shop.js';
import { latest } from '../support/apps.js';
import { freshLogServer } from '../support/logs.js';
import { eventually, times } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';
import { shows, showsNo, test, visit } from './browser.js';
import { proxyTo } from './proxy.js';

const ADMIN = { admin: true };

test('it is not healthy while nothing is built or something is paused, and shows the lag', async () => {
  const { app, url } = await served(things().config, ADMIN, { workers: false });
  const { header, region } = await visit(url);
  await shows(header, 'Not ready');
  await app.rebuild('things');
  await shows(header, 'Healthy');
  await app.pause('things');
  await shows(header, 'Partly paused');
  await app.dispatch('Put', { id: 'a' });
  await shows(region('things'), /paused.*Lag\s+1 event/s);
});

test('it pauses, resumes and rebuilds several partitions, and keeps no message that could go out of date', async () => {
  const { app, url } = await served(things({ partitions: 3 }).config, ADMIN);
  const { page, region, button } = await visit(url);
  const card = region('things');
  await shows(card, /live.*Partitions\s+3/s);
  await button('Pause').dblclick({ delay: 200 });
  await shows(card, 'paused');
  await Promise.all(times(7, (n) => app.dispatch('Put', { id: `t${n}`, size: n })));
  await page.getByRole('img', { name: 'Lag, events: at most 7' }).locator('canvas').waitFor();
  await button('Resume').click();
  await page.getByRole('img', { name: /^Throughput.*at most (?!0 )/ }).waitFor();
  await button('Rebuild').click();
  await shows(card, /Generation\s+2/);
  await app.rebuild('things');
  await shows(card, /Generation\s+3/);
  await showsNo(card, /serves|Resumed|Generation 2/);
});

test('while the server or the store is out of reach nothing is live or unparked, and no error outlasts that', async () => {
  const { app, url } = await served(things({ onError: 'park' }).config, ADMIN);
  await app.query('things').get('a', latest);
  const proxy = await proxyTo(url);
  const store = { isDown: false };
  around('scan', (proceed) =>
    store.isDown ? Promise.reject(new IndexTableError('unavailable', 'No route')) : proceed(),
  );
  const { page, header, main, region, link, button } = await visit(proxy.url);
  for (const [part, health] of [
    [proxy, 'No answer'],
    [store, 'Needs attention'],
  ] as const) {
    await link('Overview').click();
    await shows(region('things'), 'live');
    part.isDown = true;
    await shows(header, health);
    await shows(region('things'), /unknown.*Generation\s+–/s);
    await link('Parked').click();
    await shows(main, 'is not known');
    await showsNo(main, 'No events');
    part.isDown = false;
    await shows(main, /^Parked\s+No events are parked.$/);
    await shows(header, 'Healthy');
  }

  await link('Overview').click();
  proxy.spoil('pause', 'gateway-timeout');
  await button('Pause').click();
  await button('Resume').click();
  await shows(region('things'), 'live');
  await eventually(async () => expect(await page.getByRole('alert').count()).toBe(0));
  proxy.mishapFor = () => 'hangs';
  await shows(header, 'No answer');
});

test('on EventStoreDB it shows how far a rebuild is, never as done before it is, and cancels it', async () => {
  const log = await freshLogServer();
  const { app, url } = await served(things().config, ADMIN, { log: log.url });
  await app.dispatch('Put', { id: 'a' });
  await app.query('things').get('a', latest);
  const { region, button, link, main } = await visit(url);
  log.faults.hold(0n);
  await button('Rebuild').click();
  await region('things')
    .getByRole('progressbar', { name: /Building generation \d+: step 1 of 3/ })
    .waitFor();
  await button('Cancel rebuild').click();
  await showsNo(region('things'), /Building|failed/);
  log.faults.clear();
  await link('Events').click();
  await main.getByRole('textbox').fill('thing-a');
  await button('Show').click();
  await shows(region('Stream'), /Put in thing-a · revision 0/);
});

test("a rebuild's bar is not full while its tables are written", async () => {
  const { app, url } = await served(things().config, ADMIN);
  await app.dispatch('Put', { id: 'a', postcode: 'N1' });
  await app.query('things').get('a', latest);
  const { open, opened } = gate();
  around('load', (proceed, { name }) => (name.includes('byPostcode') ? opened.then(proceed) : proceed()));
  onTestFinished(open);
  const { page, button } = await visit(url);
  await button('Rebuild').click();
  expect(await page.getByRole('progressbar', { name: /step 2 of 3/ }).getAttribute('value')).toBeNull();
});

test('a halt names its cure and shows the event, also one that its schema refuses', async () => {
  const store = embedded.fresh();
  const writer = await served(things().config, {}, { store, workers: false });
  await writer.app.dispatch('Put', { id: 'a', postcode: 'N1' });
  await writer.app.dispatch('Put', { id: 'a', postcode: '<b>9</b>' });
  const row = z.object({ postcode: z.string().max(2) });
  const strict = defineProjection({
    ...{ name: 'strict', version: 1, category: 'thing', events: defineEvents({ Put: row }), row },
    on: { Put: (_, { data }) => data },
  });
  const { url } = await served(defineApp({ projections: [strict] }), ADMIN, { store });
  const { region } = await visit(url);
  await shows(region('strict'), /Halted.*does not fit.*“versioned”.*revision 1.*"postcode": "<b>9<\/b>"/s);
});

test('a failed rebuild leaves its cause for every operator, until the next one', async () => {
  const { config, faults } = things();
  const { app, url } = await served(config, ADMIN);
  await app.dispatch('Put', { id: 'a', postcode: 'N1' });
  await app.query('things').get('a', latest);
  faults.poison = 'N1';
  const { page, region, button } = await visit(url);
  await button('Rebuild').click();
  const cause = /The last rebuild failed.*cannot reach postgres:\/\/\*\*\*@.*"postcode": "N1"/s;
  await shows(region('things'), cause);
  await showsNo(region('things'), "server's log");
  await page.reload();
  await shows(region('things'), cause);
  faults.poison = 'mended';
  await button('Rebuild').click();
  await showsNo(region('things'), 'failed');
});

test('Verify shows damage in red and repairs it, and is not green for a halted projection', async () => {
  const store = embedded.fresh();
  const { app, url } = await served(things().config, ADMIN, { store });
  await app.dispatch('Put', { id: 'a', size: 1 });
  await app.query('things').get('a', latest);
  const table = { name: (await app.status()).projections[0]!.tables!.rows, spread: 'hash' } as const;
  await (await embedded.open(store)).commit({ writes: [{ table, deletes: ['a'] }] });
  const { page, button, region } = await visit(url);
  await button('Verify').click();
  await shows(page.locator('main .notice.bad'), /Found damage: 1 missing/);
  await page.reload();
  await shows(region('Report'), /missing\s+the rows\s+a/);
  await button('Repair').click();
  await shows(page.locator('main .notice.good'), 'No differences. Checked 1 row and 1 entry');

  await app.dispatch('Put', { id: 'b', postcode: 'poison' });
  await shows(page.locator('main .notice.wary'), 'It is halted, so it may lack later events');
  await button('Verify').click();
  await shows(page.locator('main .notice.wary'), 'It is halted');
  await showsNo(region('Report'), 'No differences');
});
