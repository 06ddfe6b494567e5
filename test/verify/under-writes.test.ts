import { expect, test } from 'vitest';
import { openApp, setUps } from '../support/apps.js';
import { expectExact, keepWriting } from '../workers/expectations.js';
import { dealt, talliesWith } from '../workers/tallies.js';

test.for(setUps.filter(({ available }) => available))(
  'verify raises no false alarm while rows and entries keep moving, with the $name',
  async ({ fresh }) => {
    const [options, config] = [await fresh(), talliesWith({ partitions: 3 })];
    const [app, other] = [await openApp(config, options), await openApp(config, { ...options, workers: false })];
    await app.import(dealt(300, 30));
    await expectExact(app);
    const stopWriting = keepWriting(app, 30);
    for (const verifier of [app, other, other]) {
      expect(await verifier.verify('tallies')).toMatchObject({ ok: true, rows: 30, differences: [] });
    }
    expect(await stopWriting()).toBeGreaterThan(1);
    await expectExact(app);
  },
);
