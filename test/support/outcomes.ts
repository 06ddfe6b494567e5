import { IndexTableError, type ErrorCode } from 'indextable';
import { expect, vi } from 'vitest';

/** Fails unless the work fails with an `IndexTableError` of this code, which it then gives. */
export async function expectError(
  work: Promise<unknown> | (() => unknown),
  code: ErrorCode,
  message: string | RegExp = '',
): Promise<IndexTableError> {
  const outcome = await (async () => (typeof work === 'function' ? work() : work))().then(
    () => 'no error',
    (error: unknown) => error,
  );
  expect(outcome).toBeInstanceOf(IndexTableError);
  const error = outcome as IndexTableError;
  expect(error.code, error.message).toBe(code);
  expect(error.message).toMatch(message);
  return error;
}

/** How many of the calls ended in each way: `{ ok: 1, 'duplicate-key': 19 }`. */
export async function tally(calls: Promise<unknown>[]): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const call of await Promise.allSettled(calls)) {
    const outcome = call.status === 'fulfilled' ? 'ok' : (call.reason.code ?? String(call.reason));
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  return counts;
}

export const eventually = <Result>(check: () => Result | Promise<Result>) =>
  vi.waitFor(check, { timeout: 60_000, interval: 10 });

/** For a long test that waits for much work to be done. */
export const inTheEnd = <Result>(check: () => Result | Promise<Result>) =>
  vi.waitFor(check, { timeout: 600_000, interval: 10 });

export const times = <Item>(length: number, make: (index: number) => Item) =>
  Array.from({ length }, (_, index) => make(index));

export const nested = (depth: number): object => (depth === 1 ? {} : { in: nested(depth - 1) });
