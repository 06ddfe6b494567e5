import type { ProjectionStatus } from '../src/status/status.js';

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const count = (value: number): string => Math.round(value).toLocaleString('en');
export const rounded = (value: number): string => digits.format(value);
export const compact = (value: number): string => short.format(value);

export function percent(share: number): string {
  return share > 0 && share < 0.001 ? '< 0.1%' : `${rounded(Math.round(share * 1_000) / 10)}%`;
}

export function counted(value: number, one: string, many = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : many}`;
}

export function bytes(value: number): string {
  const step = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 3);
  return `${rounded(value / 1_000 ** step)} ${['B', 'kB', 'MB', 'GB'][step]}`;
}

/** Quotes a key where it would otherwise look like another, or like nothing. */
export function keyText(key: unknown): string {
  if (Array.isArray(key)) return key.map(keyText).join(' · ');
  return typeof key === 'string' && /^\S(.*\S)?$/.test(key) ? key : JSON.stringify(key);
}

/** Every digit that the number has. */
export const exact = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 21 });

export const clock = (ms: number): string => new Date(ms).toLocaleTimeString('en-GB', { timeZoneName: 'short' });

export function lagText({ events, seconds }: ProjectionStatus['lag']): string | null {
  if (events === 0) return 'none';
  const parts = [events !== null && counted(events, 'event'), seconds !== null && `${rounded(seconds)} s`];
  return parts.filter(Boolean).join(', ') || null;
}

export const instant = (iso: string): string => iso.replace(/T(.*)\..*/, ' $1 UTC');
