import { expect, onTestFinished } from 'vitest';
import { latest, openApp } from '../support/apps.js';
import { eventually } from '../support/outcomes.js';
import { proxyMongodb } from '../support/tcp-proxy.js';
import { startChild } from './children.js';
import { expectExact } from './expectations.js';
import { add, statusOf, tableOf, talliesWith } from './tallies.js';

/** Left to itself, MongoDB would keep a dead process's transaction open for at least a minute. */
const WELL_UNDER_A_MINUTE = 40_000;

export const VICTIMS = ['an idle worker', 'a worker inside a transaction', 'a writer inside a transaction'] as const;

/** Kills a process with default settings. Gives the milliseconds until another has applied a new event. */
export async function timeTakeover(store: string, victim: (typeof VICTIMS)[number]): Promise<number> {
  const isWriter = victim.includes('writer');
  const variant = { inline: isWriter };
  const proxy = victim.includes('transaction') ? await proxyMongodb(store) : undefined;
  onTestFinished(() => proxy?.close());
  // A standby leaves the partition to the child for as long as that lives.
  const app = await openApp(talliesWith(variant), { store, workers: 'standby' });
  const { workers: survivors } = await app.status();
  const child = await startChild({ options: { store: proxy?.url ?? store, workers: !isWriter }, variant });
  const ownerNow = async () => (await statusOf(app)).partitions[0]?.owner;
  if (!isWriter) await eventually(async () => expect([null, ...survivors]).not.toContain(await ownerNow()));
  await app.import([add('a')]);
  await tableOf(app).get('a', latest);

  if (proxy) {
    const committing = new Promise<void>((resolve) => {
      proxy.onRequest('commitTransaction', () => resolve(proxy.stall()));
    });
    child.tell('append');
    await committing;
  }
  await child.kill();
  const killedAt = performance.now();
  await app.import([add('a')]);
  await tableOf(app).get('a', latest);
  const ms = performance.now() - killedAt;

  expect(ms).toBeLessThan(WELL_UNDER_A_MINUTE);
  await expectExact(app);
  return Math.round(ms);
}
