import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { LEASE_MS } from '../../src/cluster/clock.js';
import { expectOneCallEach, startCallers, until } from '../reactions/programs/callers.js';
import { REACTIONS } from '../reactions/programs/tickers.js';

test('a handler that outlasts the lease is called once, though a joining process is assigned its reaction', async () => {
  const { app, callers, marks, untilLive } = await startCallers(['holder', 'joiner'], 100_000);
  const [holder, joiner] = [callers[0]!, callers[1]!];
  await holder('join');
  await untilLive(1);
  await app.dispatch('Tick', { id: 's', count: 2 });
  await until(() => expect(marks()).toHaveLength(REACTIONS.length));

  await joiner({ slowFrom: 2 });
  await joiner('join');
  await setTimeout(LEASE_MS + 3_000);
  await holder({ slowFrom: 2 });

  await untilLive(2);
  expectOneCallEach(marks(), ['s'], 2);
  // The holder began no second call for that reaction, so it had been assigned away during the first.
  expect(marks()).toContainEqual(expect.objectContaining({ process: 'joiner', step: 'begin 1' }));
});
