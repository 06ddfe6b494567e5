import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { collect, openApp } from '../support/apps.js';
import { startReplicaSet, withDatabase } from '../support/mongodb-servers.js';
import { eventually } from '../support/outcomes.js';
import { expectExact, repeatedly } from '../workers/expectations.js';
import { add, talliesWith } from '../workers/tallies.js';

test('health turns bad, then good, and nothing is lost when MongoDB is down for 30 s', async () => {
  const set = await startReplicaSet();
  onTestFinished(() => set.stop());
  const [config, store] = [talliesWith({ partitions: 2 }), withDatabase(set.url, 'outage')];
  const [app, other] = [await openApp(config, { store }), await openApp(config, { store })];
  const acknowledged: number[] = [];
  const stopWriting = repeatedly((round) =>
    app.import([add(round % 9, round)]).then(
      () => acknowledged.push(round),
      (error) => expect(['unavailable', 'outcome-unknown']).toContain(error.code),
    ),
  );
  await eventually(() => expect(acknowledged.length).toBeGreaterThan(20));

  await set.members[0]!.kill();
  const outage = setTimeout(30_000);
  expect(await other.status()).toMatchObject({
    ok: false,
    problems: expect.arrayContaining([expect.stringContaining('The store is out of reach')]),
  });
  await outage;
  const { length } = acknowledged;
  await set.members[0]!.restart();

  await eventually(() => expect(acknowledged.length).toBeGreaterThan(length + 20));
  await eventually(async () => expect((await other.status()).problems).toEqual([]));
  await stopWriting();
  const amounts = (await collect(app.export())).map(({ data }) => (data as { amount: number }).amount);
  expect(amounts.filter((amount) => acknowledged.includes(amount))).toEqual(acknowledged);
  await expectExact(other);
});
