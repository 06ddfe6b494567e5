import { expect, test } from 'vitest';
import { readChinook } from '../../examples/shop/read-chinook.js';
import { cliOn, FILMS, fromLines, SHOP, spawnProgram, tempFile } from '../cli/cli.js';

const customers = 'CustomerId,FirstName,LastName,City,Email\n7,Zoë,"Ng, Jr",Łódź ,zoe@example.com\n';
const invoices = (date: string, total: string) => `InvoiceId;CustomerId;InvoiceDate;Total\n1;7;${date};${total}\n`;

test('npm start serves the lookups that it prints, and a second start duplicates nothing', async () => {
  const cli = cliOn(SHOP);
  for (let round = 0; round < 2; round++) {
    const shop = spawnProgram(['examples/shop/start.ts'], {
      env: { INDEXTABLE_STORE: cli.store, INDEXTABLE_PORT: '0' },
    });
    const [printed] = await shop.printed(/Look something up:[^]*Change Ada/);
    const urls = printed.match(/http:[^']+/g)!;
    const pages = await Promise.all(urls.map(async (url) => (await fetch(`${url}&waitFor=latest`)).json()));
    expect(pages.map(({ items }) => items.length)).toEqual([1, 5, 5, 3, 3, 14, 1, 3]);
    expect(await (await fetch(new URL(urls[0]!).origin)).text()).toContain('<title>indextable');
    expect(await shop.stop('SIGINT')).toMatchObject({ exitCode: 0, stderr: '' });
    expect(fromLines(await cli.text(['export']))).toHaveLength(1_430);
  }
});

test('Ada is found by her new email at once inline, and otherwise once the worker has caught up', async () => {
  expect(await spawnProgram(['examples/shop/change-email.ts']).ended).toEqual({
    exitCode: 0,
    stderr: '',
    stdout: `The workers are paused, and Ada changes ada@example.com to ada@new.example.com.
Inline:
  the new address, at once: Ada
  the old address, at once: nobody
Kept by a worker:
  the new address, at once: nobody
  the old address, at once: Ada
  with waitFor: still waiting
  with waitFor, once the worker resumes: Ada
  the old address, by then: nobody
`,
  });
});

test("the shop's loader reads CSV as spreadsheets save it", async () => {
  const cli = cliOn(SHOP);
  const files = [
    tempFile('Customer.csv', Buffer.from(`\ufeff${customers.replaceAll('\n', '\r\n')}`, 'utf16le')),
    tempFile('Invoice.csv', invoices('2021-01-02 03:04:05', '1.98')),
  ];
  const env = { INDEXTABLE_STORE: cli.store, TZ: 'Asia/Tokyo' };
  expect(await spawnProgram(['examples/shop/load.ts', ...files], { env }).ended).toMatchObject({ exitCode: 0 });
  expect(fromLines(await cli.text(['export']))).toMatchObject([
    { stream: 'user-7', data: { name: 'Zoë Ng, Jr', city: 'Łódź ' } },
    { stream: 'order-1', data: { customerId: '7', total: 1.98, placedAt: '2021-01-02T03:04:05.000Z' } },
  ]);
});

test.each([
  ['01/02/2021', '1.98', /record 1: .*expected a time/],
  ['2021-02-30', '1.98', /record 1: .*expected a time/],
  ['2021-01-02', '1.234', /record 1: .*expected an amount/],
])("the shop's loader does not guess at an invoice of %s for %s", async (date, total, message) => {
  await expect(readChinook(tempFile('c.csv', customers), tempFile('i.csv', invoices(date, total)))).rejects.toThrow(
    message,
  );
});

test("the films' loader takes a line's number as its id, and names a bad line before it sends anything", async () => {
  const cli = cliOn(FILMS);
  const film = JSON.stringify({ title: 'Dawn', year: 2001, cast: ['Bo', 'Bo'], genres: [] });
  const load = (text: string) =>
    spawnProgram(['examples/films/load.ts', tempFile('films.jsonl', text)], { env: { INDEXTABLE_STORE: cli.store } })
      .ended;
  expect(await load(`${film}\n{}\n`)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('line 2') });
  expect(await load(`\n${film}`)).toMatchObject({ exitCode: 0 });
  expect(await cli.text(['query', 'films', 'byActor', 'Bo', '--ids'])).toBe('2\n');
});
