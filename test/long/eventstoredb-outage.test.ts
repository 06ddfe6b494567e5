import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { countOn, inOrder, startApp } from '../eventstoredb/counter-app.js';
import { PATIENCE } from '../eventstoredb/test-log.js';
import { freshLogServer } from '../support/logs.js';

test('health turns bad, then good, and nothing is lost when the server is down for 30 s', async () => {
  const server = await freshLogServer();
  const { app, table, rowOf } = await startApp(server.url);
  const isHealthy = async () => (await app.status()).ok;
  await app.dispatch('Count', { id: 'a' });
  await rowOf('a');
  expect(await isHealthy()).toBe(true);

  server.stop();
  const outage = setTimeout(30_000);
  countOn(server, 'a', 99);
  await expect.poll(isHealthy, PATIENCE).toBe(false);
  await expect(app.dispatch('Count', { id: 'a' })).rejects.toMatchObject({ code: 'unavailable' });
  expect((await table.get('a'))?.row).toEqual(inOrder(1));
  await outage;
  await server.resume();

  await expect.poll(isHealthy, PATIENCE).toBe(true);
  await app.dispatch('Count', { id: 'a' });
  expect(await rowOf('a')).toEqual(inOrder(101));
});
