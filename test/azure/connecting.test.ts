import { existsSync } from 'node:fs';
import { inspect } from 'node:util';
import { AzureNamedKeyCredential, AzureSASCredential, generateAccountSas, TableClient } from '@azure/data-tables';
import { createApp, defineApp, type AppOptions } from 'indextable';
import { expect, test } from 'vitest';
import { accountAt } from '../../src/store/azure/service/account.js';
import { runCli, SHOP } from '../cli/cli.js';
import { latest, openApp } from '../support/apps.js';
import { ACCOUNT, connectionStringAt, urlAt } from '../support/azure/azurite.js';
import { counters, countersWith, domain, counter } from '../support/domain.js';
import { azurite, freshStore, requestsOf } from './proxied.js';

const url = urlAt(azurite.port);
const key = new AzureNamedKeyCredential(ACCOUNT.name, ACCOUNT.key);
const sasBy = (credential: AzureNamedKeyCredential) =>
  generateAccountSas(credential, {
    resourceTypes: 'sco',
    permissions: { query: true, list: true, add: true, update: true, delete: true, write: true },
    expiresOn: new Date(Date.now() + 3_600_000),
  });
const signatureIn = (sas: string) => /sig=([^&]+)/.exec(sas)![1]!;
const tallies = defineApp({ aggregates: [counter], projections: [counters] });

test('a key or a SAS, in a connection string or beside a URL, reaches the same store and shows nowhere', async () => {
  const [{ direct, prefix: tablePrefix }, sas] = [freshStore(), sasBy(key)];
  const targets: AppOptions['store'][] = [
    ` ${direct};\n`,
    `"${direct}"`,
    `TableEndpoint=${url}/;SharedAccessSignature=${sas};TablePrefix=${tablePrefix}`,
    { url, credential: key, tablePrefix },
    { url, credential: new AzureSASCredential(sas), tablePrefix },
    { url: `${url}?${sas}`, tablePrefix },
  ];
  for (const [at, store] of targets.entries()) {
    const app = await openApp(tallies, { store });
    await app.dispatch('Add', { id: 'c' });
    expect(await app.query(counters).index.byTotal.ids(at + 1, latest)).toMatchObject({ items: ['c'] });
    const status = JSON.stringify(await app.status());
    expect(status).toContain(`Azure Table Storage at ${url}`);
    for (const secret of [ACCOUNT.key, signatureIn(sas)]) expect(status).not.toContain(secret);
    await app.close();
  }
});

// Azurite does not check the rights of a transaction, so the requests are looked at.
test('a process that only queries needs no right to write', async () => {
  const place = freshStore();
  await (await openApp(tallies, { store: place.direct })).dispatch('Add', { id: 'c' });
  const route = await place.route();
  const requests = await requestsOf(route, async () => {
    const reader = await openApp(tallies, { store: route.store, workers: false });
    expect(await reader.query(counters).get('c', latest)).toMatchObject({ row: { total: 1 } });
    await reader.close();
  });
  expect(new Set(requests.map(({ kind }) => kind))).toEqual(new Set(['query']));
});

test('the short forms name the right endpoints', async () => {
  const at = async (target: string) => (await accountAt(target)).description;
  expect(await at('UseDevelopmentStorage=true')).toContain(
    'http://127.0.0.1:10002/devstoreaccount1, tables indextable…',
  );
  expect(await at('UseDevelopmentStorage=true;TablePrefix=shop')).toContain('tables shop…');
  expect(await at(`${url}?${sasBy(key)}`)).toBe(`Azure Table Storage at ${url}, tables indextable…`);
});

const wrongKey = Buffer.from('not the key of this account').toString('base64');
const wrongSas = sasBy(new AzureNamedKeyCredential(ACCOUNT.name, wrongKey));
const withWrongKey = connectionStringAt(azurite.port).replace(ACCOUNT.key, wrongKey);

test.for([
  ['a wrong key', withWrongKey, '403'],
  ['a wrong SAS', `TableEndpoint=${url};SharedAccessSignature=${wrongSas}`, '403'],
  ['a wrong SAS in a URL', `${url}?${wrongSas}`, '403'],
  ['half a connection string', `AccountName=tests;AccountKey=${wrongKey}`, 'no valid connection string'],
  ['an endpoint that is no URL', `TableEndpoint=nowhere;SharedAccessSignature=${wrongSas}`, 'no valid connection'],
  ['a prefix with punctuation', `${withWrongKey};TablePrefix=my-shop`, 'letters and digits'],
] as const)('%s is refused with the cause and without the secret', async ([, store, cause]) => {
  const error = await createApp(domain, { store }).catch((error) => error);
  expect(error).toMatchObject({ code: 'invalid-setup', message: expect.stringContaining(cause) });
  const shown = inspect(error, { depth: 10 }) + inspect(await runCli(['status', '--config', SHOP, '--store', store]));
  for (const secret of [wrongKey, signatureIn(wrongSas)]) expect(shown).not.toContain(secret);
  expect(existsSync(store)).toBe(false);
});

test('Cosmos DB is refused by its name, before any request', async () => {
  const target = withWrongKey.replace(url, 'https://shop.table.cosmos.invalid');
  await expect(accountAt(target)).rejects.toThrow('does not give entities in key order');
});

test('an inline projection is refused at start', async () => {
  const inline = defineApp({ projections: [countersWith({ inline: true })] });
  await expect(createApp(inline, { store: freshStore().direct })).rejects.toThrow(
    'Projection "counters" cannot be inline: the store has no transaction across tables',
  );
});

test('a store that does not exist is refused without a trace, and so is one of a newer format', async () => {
  const place = freshStore();
  await expect(createApp(domain, { store: place.direct, create: false })).rejects.toThrow('There is no store yet');
  expect(await place.tableNames()).toEqual([]);

  await (await createApp(defineApp({}), { store: place.direct })).close();
  const { table, partitionKey, rowKey } = (await place.entities()).find((entity) => entity.rowKey === 'format')!;
  const client = TableClient.fromConnectionString(place.direct, table, { allowInsecureConnection: true });
  await client.upsertEntity({ partitionKey: String(partitionKey), rowKey, Format: 2 });
  await expect(createApp(domain, { store: place.direct })).rejects.toThrow('holds data in format 2');
});
