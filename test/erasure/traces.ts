import { createHash, randomUUID, type Hash } from 'node:crypto';
import type { AppOptions } from 'indextable';
import { onTestFinished } from 'vitest';
import { openStore } from '../../src/app/open-adapters.js';
import { EVERY_KEY } from '../../src/keys/key-range.js';
import { TableReader } from '../../src/store/table-reader.js';

/** Every item of whatever tables the store has, decoded, as a line of text each. */
export async function everyItem(target: AppOptions['store']): Promise<string[]> {
  const store = await openStore(target, { processId: randomUUID() });
  const lines: string[] = [];
  for (const name of await store.listTables()) {
    const items = await new TableReader(store, { name, spread: 'none' }).all(EVERY_KEY);
    lines.push(...items.map(({ key, value }) => `${name} ${key} ${JSON.stringify(value)}`));
  }
  await store.close();
  return lines;
}

/**
 * Follows a marker until the test ends: into every hash that this process makes of it, and every hash of those.
 * Gives a function that lists the items which have any of them.
 */
export function trace(marker: string): (store: AppOptions['store']) => Promise<string[]> {
  const needles = new Set([marker.toLowerCase()]);
  const has = (text: string) => [...needles].some((needle) => text.toLowerCase().includes(needle));
  const prototype = Object.getPrototypeOf(createHash('sha1')) as Hash;
  const { update, digest } = prototype as unknown as Record<string, (...args: unknown[]) => string | Buffer>;
  const tainted = new WeakSet<object>();
  Object.assign(prototype, {
    update(this: Hash, ...args: unknown[]) {
      if (has(String(args[0]))) tainted.add(this);
      return update!.apply(this, args);
    },
    digest(this: Hash, ...args: unknown[]) {
      const result = digest!.apply(this, args);
      // These digits are also the last of a UUID that is made from the hash.
      if (tainted.has(this)) needles.add(result.toString('hex').slice(20, 32));
      return result;
    },
  });
  onTestFinished(() => void Object.assign(prototype, { update, digest }));
  return async (store) => (await everyItem(store)).filter(has);
}

/** The tables of some items, without their generations' numbers. */
export function tablesOf(items: readonly string[]): string[] {
  return [...new Set(items.map((item) => item.split(' ')[0]!.replace(/^indextable\.|\.g\d+/g, '')))].sort();
}
