import { onTestFinished } from 'vitest';

export const HOUR = 3_600_000;

/** Sets this process's wall clock, which is also the embedded store's, until the test ends. */
export function shiftClock(ms: number): void {
  const { now } = Date;
  Date.now = () => now() + ms;
  onTestFinished(() => void (Date.now = now));
}

/** Gives this process another time zone until the test ends. */
export function moveTo(zone: string): void {
  const { TZ } = process.env;
  process.env.TZ = zone;
  onTestFinished(() => void (TZ === undefined ? delete process.env.TZ : (process.env.TZ = TZ)));
}
