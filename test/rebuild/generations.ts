import type { TestStore } from '../support/stores.js';

/** Gives a function that lists the generations which have tables in the store. */
export async function generationsIn({ open }: TestStore, target: string): Promise<() => Promise<number[]>> {
  const store = await open(target);
  return async () => {
    const numbers = (await store.listTables()).flatMap((name) => /\.g(\d+)\./.exec(name)?.[1] ?? []);
    return [...new Set(numbers)].map(Number).sort();
  };
}
