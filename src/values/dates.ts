const ISO = /^((?:\d{4}|[+-]\d{6})-\d\d-(\d\d))(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?))?$/i;
const ISO_WITHOUT_ZONE = /^\S+T[\d:.]+$/i;
const ZONE = /(?<![a-z])(Z|UTC?|GMT|[ECMP][SD]T)(?![a-z])|\d:\d\d(:[\d.]+)?\s*([ap]m)?\s*[+-]\d/i;
const SHORTEST_MONTH = 28;
const ABOUT_NOW_MS = 2_000;

export const DATE_FORMS = 'a date such as 2024-05-31, or a time with its zone such as 2024-05-31T09:30:00Z';

/**
 * Reads an ISO 8601 day, or a time with its zone, also as SQL databases write it.
 * `Date` alone would take 30 February for a day in March, and a time without a zone for this machine's.
 */
export function parseDate(text: string): Date | undefined {
  const [, day, dayOfMonth, time = '00:00', zone = 'Z'] = ISO.exec(text) ?? [];
  if (day === undefined) return undefined;
  const offset = /^[zu]/i.test(zone) ? 'Z' : `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}`;
  const date = new Date(`${day}T${time}${offset}`);
  if (Number.isNaN(date.getTime())) return undefined;
  return Number(dayOfMonth) <= SHORTEST_MONTH || new Date(day).toISOString().startsWith(day) ? date : undefined;
}

/** The same text with UTC as its zone, if `Date` would otherwise read it in this machine's. */
export function withZone(text: string): string {
  if (ZONE.test(text) || ISO.test(text)) return text;
  return ISO_WITHOUT_ZONE.test(text) ? `${text}Z` : `${text} UTC`;
}

/** Whether a value looks as if it had just been read off the clock: as a date, as text, or in seconds or milliseconds. */
export function isAboutNow(value: unknown): boolean {
  const time = Number(typeof value === 'string' ? parseDate(value) : value instanceof Date ? value : numberIn(value));
  return [time, time * 1_000].some((ms) => Math.abs(ms - Date.now()) < ABOUT_NOW_MS);
}

function numberIn(value: unknown): number {
  return typeof value === 'number' ? value : NaN;
}
