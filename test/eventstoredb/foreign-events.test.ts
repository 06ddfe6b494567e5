import { binaryEvent } from '@eventstore/db-client';
import { defineApp, type App } from 'indextable';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { cliOn, SHOP } from '../cli/cli.js';
import { thingsWith } from '../projections/things.js';
import { collect, latest, openApp } from '../support/apps.js';
import { jsonProposal } from '../support/log-server/records.js';
import { freshLogServer } from '../support/logs.js';
import { expectError } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { bareClient } from './test-log.js';

const IDS = ['1234567890123456789', '1234567890123456790', '1234567890123456800'];
const rowsOf = (app: App<unknown>) => collect(app.query('things').scan(latest));

async function logWithLargeNumbers() {
  const { url, database } = await freshLogServer();
  IDS.forEach((id, n) =>
    database.append(`thing-${n}`, 'any', [{ ...jsonProposal('Set', {}), data: Buffer.from(`{"id":${id},"n":1}`) }]),
  );
  return url;
}

test.for<[string, z.ZodType]>([
  ['text', z.string()],
  ['coerced text', z.coerce.string()],
  ['a bigint', z.bigint()],
  ['a coerced bigint', z.coerce.bigint()],
])('a schema that takes %s gets the exact digits of a large number, also in an export', async ([, id]) => {
  const Set = (_: unknown, { data }: { data: { id: unknown } }) => ({ id: String(data.id) });
  const config = defineApp({
    projections: [thingsWith({ events: { Set: z.object({ id, n: z.number() }) }, on: { Set } })],
  });
  const app = await openApp(config, { log: await logWithLargeNumbers() });
  expect((await rowsOf(app)).map(({ row }) => row)).toEqual(IDS.map((id) => ({ id })));
  expect((await collect(app.export())).map(({ data }) => String((data as { id: unknown }).id))).toEqual(IDS);
});

test.for([z.number(), z.coerce.number()])('a schema that would round one fails the event', async (id) => {
  const config = defineApp({ projections: [thingsWith({ events: { Set: z.object({ id }) } })] });
  const app = await openApp(config, { log: await logWithLargeNumbers() });
  await expectError(rowsOf(app), 'halted', /"thing-0".*"id" is a whole number beyond 2\^53/);
});

test('binary data reaches a schema that takes it, also after being parked, and is counted by export', async () => {
  const [store, { url: log }] = [embedded.fresh(), await freshLogServer()];
  await bareClient(log).appendToStream('thing-a', binaryEvent({ type: 'Set', data: Uint8Array.of(0, 255) }));
  const Set = (_: unknown, { data }: { data: Uint8Array }) => ({ bytes: [...data] });
  const configWith = (schema: z.ZodType) =>
    defineApp({ projections: [thingsWith({ events: { Set: schema }, on: { Set }, onError: 'park' })] });
  const parking = await openApp(configWith(z.string()), { store, log });
  await expectError(parking.query('things').get('a', latest), 'parked');
  await parking.close();

  const app = await openApp(configWith(z.instanceof(Uint8Array)), { store, log });
  await app.parked('things').retry();
  expect(await rowsOf(app)).toEqual([{ id: 'a', row: { bytes: [0, 255] } }]);
  expect((await app.verify('things')).ok).toBe(true);

  await app.import([{ stream: 'gone-a', type: 'Noted', data: {} }]);
  await bareClient(log).deleteStream('gone-a');
  expect((await cliOn(SHOP, { store, log })(['export'])).stderr).toBe(
    'Left out: 1 event of deleted streams, 1 event with binary data.\n',
  );
});

const GUID = '3f2b8c1e-77aa-4d10-9c55-0a1b2c3d4e5f';

test.for([
  [`cart:${GUID}`, `cart:${GUID}`],
  [GUID, GUID],
  [`cart-${GUID}`, GUID],
  ['cart:7', 'cart:7'],
])('the stream %s has the id %s', async ([stream, streamId]) => {
  const on = { Set: (_: unknown, event: { streamId: string }) => ({ streamId: event.streamId }) };
  const app = await openApp(defineApp({ projections: [thingsWith({ category: undefined, on })] }), {
    log: (await freshLogServer()).url,
  });
  await app.import([{ stream: stream!, type: 'Set', data: {} }]);
  expect([await rowsOf(app), await collect(app.read(stream!))]).toMatchObject([
    [{ row: { streamId } }],
    [{ streamId }],
  ]);
});
