import { defineApp } from 'indextable';
import { expect, onTestFinished } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { ada, served } from '../http/served.js';
import { things } from '../http/things.js';
import { gate, shopWith, untilLive } from '../reactions/shop.js';
import { collect, latest, openApp } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { MARKUP, shows, showsNo, test, visit } from './browser.js';

const ADMIN = { admin: true };
const put = (id: string, postcode: string) => ({ stream: `thing-${id}`, type: 'Put', data: { postcode } });

test('a busy row hides no other failure, and each parked event can be reached, read and retried', async () => {
  const { config, faults } = things({ onError: 'park', partitions: 2 });
  const { app, url } = await served(config, ADMIN);
  await app.query('things').get('c', latest);
  await app.import([put('a', 'poison'), ...times(120, (n) => put('a', `N${n}`)), put(`z${MARKUP}`, 'poison')]);
  const { page, button, link, main } = await visit(`${url}/#parked`);
  await shows(main, /122 events.*for a .*for z<img src=x.*<b>now<\/b>/s);
  await page.getByText('Its data').last().click();
  await shows(main, '"postcode": "poison"');
  await link('Show what waits behind it').first().click();
  for (const revision of [50, 100]) {
    await button('Next').click();
    await shows(page.getByRole('listitem').first(), `revision ${revision},`);
  }
  await link('← All parked events').click();
  faults.poison = 'mended';
  await button('Retry all').click();
  await shows(main, /That left 0 events parked.*No events are parked/s);
});

test('to discard what someone else has just discarded loses no other event, and the list follows changes', async () => {
  const { app, url } = await served(things({ onError: 'park' }).config, ADMIN);
  await app.query('things').get('c', latest);
  await app.import([put('a', 'poison'), put('a', 'poison')]);
  const { dialogs, button, main } = await visit(`${url}/#parked`);
  await shows(main, /2 events.*revision 0/s);
  const [first, second] = await collect(app.parked('things').list());
  dialogs.beforeYes = () => app.parked('things').discard('a', first!.position);
  await button('Discard').click();
  await shows(main, /Already discarded.*revision 1/s);
  expect(await collect(app.parked('things').list())).toMatchObject([{ position: second!.position }]);

  await app.import([put('b', 'poison')]);
  await app.parked('things').discard('a', second!.position);
  await shows(main, /1 event.*for b /s);
  dialogs.beforeYes = async () => undefined;
  await button('Discard').click();
  await shows(main, /: Discarded\..*No events are parked/s);
});

test("it shows a reaction's lag, timer and parked events, and pauses, resumes and retries it", async () => {
  const [{ open, opened }, mail] = [gate(), { isDown: true }];
  const config = shopWith(
    {
      Placed: ({ streamId: id }, { schedule }) =>
        id === 'timed' ? schedule('Note', { id }, { at: new Date('2099-01-01') }) : opened,
      Paid: async () => void (mail.isDown && (await Promise.reject(new Error('no mail')))),
    },
    { attempts: 1, timeout: 120_000 },
  );
  const { app, url } = await served(config, ADMIN);
  onTestFinished(open);
  for (const id of ['timed', 'slow', 'slow']) await app.dispatch('Place', { id });
  await app.dispatch('Pay', { id: 'a' });
  const { region, button, link, main } = await visit(url);
  await shows(region('mailer'), /catching-up.*Queued\s+2\s+Parked\s+1 event\s+Next timer\s+2099-01-01 00:00:00 UTC/s);
  await link('Show its timers').click();
  await shows(region('mailer'), /2099-01-01 00:00:00 UTC\s+Note\s+book-timed\s+order-timed/);
  open();
  await shows(region('mailer'), /live.*Lag\s+none/s);
  await button('Pause').click();
  await shows(region('mailer'), 'paused');
  await app.dispatch('Place', { id: 'later' });
  await shows(region('mailer'), /Lag\s+\d+ event/);
  await button('Resume').click();
  await shows(region('mailer'), 'live');
  await link('1 event').click();
  await shows(main, /Paid for order-a.*no mail/s);
  mail.isDown = false;
  await button('Retry').click();
  await shows(main, 'No events are parked');
});

test('it lists what earlier releases have left, and drops it', async () => {
  const store = embedded.fresh();
  const [{ projections }, { aggregates, reactions }] = [things().config, shopWith({ Placed: () => undefined })];
  const earlier = await openApp(defineApp({ projections, aggregates, reactions }), { store });
  await earlier.query('things').get('a', latest);
  await untilLive(earlier);
  await earlier.close();
  const { app, url } = await served(defineApp({ aggregates }), ADMIN, { store });
  const { region, button, main } = await visit(url);
  await shows(region('Leftovers'), /The projection things: \d+ unused tables.*The reaction mailer/s);
  await button('Drop').first().click();
  await showsNo(region('Leftovers'), 'things');
  await button('Drop').click();
  await showsNo(main, 'Leftovers');
  expect(await app.status()).toMatchObject({ unused: [], unusedReactions: [] });
});

test('it erases only after a preview and a typed confirmation, and refuses a stream that does not exist', async () => {
  const { app, url } = await served(shop, ADMIN);
  await app.dispatch('RegisterUser', ada);
  const { page, region, button, main } = await visit(`${url}/#erase`);
  const preview = async (stream: string) => {
    await page.getByLabel('Streams, one to a line').fill(stream);
    await showsNo(main, 'To confirm');
    await button('Preview').click();
  };
  await preview('user-u2');
  await shows(region('Preview'), 'There is no stream "user-u2"');
  await preview(' user-u1 \n');
  await shows(region('Preview'), /user-u1\s+1.*made of them in: users/s);
  await page.getByLabel('To confirm').fill('erase user-u');
  await page.keyboard.press('Enter');
  await app.dispatch('ChangeEmail', { userId: 'u1', email: 'still@example.com' });
  await shows(region('Preview'), /user-u1\s+2/);
  await page.getByLabel('To confirm').fill('erase user-u1');
  await button('Erase for good').click();
  await shows(region('Preview'), /user-u1\s+erased.*Erased from the log/s);
  await eventually(async () => expect(await app.query('users').get('u1')).toBeUndefined());
});
