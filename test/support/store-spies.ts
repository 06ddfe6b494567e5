import { IndexTableError } from 'indextable';
import { onTestFinished } from 'vitest';
import type { Commit, Store } from '../../src/store/store.js';
import type { Interceptor } from './wrapped-app.js';

// These stand between every app from `openApp` and its real store, until the test ends.

type Spied = 'get' | 'getLeading' | 'scan' | 'commit' | 'load' | 'dropTable' | 'now';
type Around<Name extends Spied> = (
  proceed: () => ReturnType<Store[Name]>,
  ...args: Parameters<Store[Name]>
) => ReturnType<Store[Name]>;

const spies = new Set<{ name: string; spy: CallableFunction }>();

/** The spy that was added last is called first. */
export const throughSpies: Interceptor = (method, real, args) => {
  let call = () => real(...args);
  for (const { name, spy } of spies) if (name === method) call = spy.bind(undefined, call, ...args);
  return call();
};

export function around<Name extends Spied>(name: Name, spy: Around<Name>): void {
  const added = { name, spy };
  spies.add(added);
  onTestFinished(() => void spies.delete(added));
}

export function touches({ guards = [], writes = [] }: Commit, table: string): boolean {
  return [...guards, ...writes].some((write) => write.table.name.includes(table));
}

/** The next commit to a table whose name holds the text fails: unwritten, or written but without its reply. */
export function failNextCommit(table: string, code: 'unavailable' | 'outcome-unknown'): { happened: boolean } {
  const fault = { happened: false };
  around('commit', async (proceed, batch) => {
    if (fault.happened || !touches(batch, table)) return proceed();
    fault.happened = true;
    if (code === 'outcome-unknown') await proceed();
    throw new IndexTableError(code, 'The connection broke');
  });
  return fault;
}

/** Commits to such a table wait until `release`. */
export function holdCommits(table: string): { held: number; release: () => void } {
  const gate = { held: 0, release: () => {} };
  const released = new Promise<void>((resolve) => (gate.release = resolve));
  around('commit', async (proceed, batch) => {
    if (!touches(batch, table)) return proceed();
    gate.held++;
    return released.then(proceed);
  });
  onTestFinished(gate.release);
  return gate;
}

/** Gives a function that says what some work read from such tables. */
export function meterReads(table: string) {
  let read = { calls: 0, documents: 0 };
  const count = (name: string, documents: unknown[]) => {
    if (name.includes(table)) read = { calls: read.calls + 1, documents: read.documents + documents.length };
  };
  for (const method of ['get', 'getLeading'] as const) {
    around(method, async (proceed, { name }) => {
      const values = await proceed();
      count(name, values.filter(Boolean));
      return values;
    });
  }
  around('scan', async (proceed, { name }) => {
    const scans = await proceed();
    count(
      name,
      scans.flatMap(({ items }) => items),
    );
    return scans;
  });
  return async (work: () => Promise<unknown>) => {
    read = { calls: 0, documents: 0 };
    await work();
    return read;
  };
}
