import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import type { Store } from '../../src/store/store.js';
import { runChild } from './children.js';
import { everything, guardedWrite, rows, tables } from './fixtures.js';

/** Kills a process inside a transaction, and expects it to block the store until exactly that process is evicted. */
export async function expectEvictionToUnblock(store: Store, url: string): Promise<void> {
  const victim = randomUUID();
  await store.createTables(tables);
  await expect(runChild('die-in-transaction', url, victim)).rejects.toMatchObject({ signal: 'SIGKILL' });

  expect(await store.evict(randomUUID())).toBe('done');
  const commit = store.commit(guardedWrite('absent'));
  expect(await Promise.race([commit, setTimeout(300, 'blocked')])).toBe('blocked');

  expect(await store.evict(victim)).toBe('done');
  expect(await commit).toBe('committed');
  expect(await store.count(rows, everything)).toBe(1);
}
