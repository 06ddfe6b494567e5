import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import tokensOf from 'js-tokens';
import { isAboutNow } from '../values/dates.js';
import { isRecord } from '../values/plain-data.js';
import { definitionOf } from './zod-internals.js';

const LAYOUT = /WhiteSpace|LineTerminator|Comment/;
const MOST_OBJECTS = 100_000;

/**
 * Differs when the source of a function, or the shape of a schema, differs in more than layout and comments.
 * It cannot see into what a function calls or closes over, so an equal digest proves nothing.
 */
export function digestOfCode(...parts: readonly unknown[]): string {
  const seen = new Map<object, number>();
  const describe = (value: unknown): unknown => {
    if (typeof value === 'function') return [withoutLayout(String(value)), (value as { json?: unknown }).json];
    if (typeof value === 'bigint' || typeof value === 'symbol' || value instanceof RegExp) return String(value);
    if (typeof value !== 'object' || value === null || value instanceof Date) return value;
    if (seen.has(value) || seen.size > MOST_OBJECTS) return seen.get(value);
    seen.set(value, seen.size);
    if (Array.isArray(value) || value instanceof Map || value instanceof Set) return [...value].map(describe);
    const fields = (definitionOf(value) ?? value) as Record<string, unknown>;
    const names = Object.keys(fields).filter((name) => name !== '~standard' && isSteady(fields, name));
    return names.sort().map((name) => [name, describe(fields[name])]);
  };
  return hash('sha256', JSON.stringify(describe(parts)), 'base64url').slice(0, 11);
}

/** Zod runs a default's function whenever the default is read, and a random one would differ in each process. */
function isSteady(fields: Record<string, unknown>, name: string): boolean {
  if (name !== 'defaultValue') return true;
  const value = fields[name];
  return isDeepStrictEqual(value, fields[name]) && !(isRecord(value) ? Object.values(value) : [value]).some(isAboutNow);
}

/** The CLI and a user's own build compile one file differently: in quotes, semicolons, commas and spaces. */
function withoutLayout(source: string): string {
  const tokens = Array.from(tokensOf(source))
    .filter(({ type, value }) => !LAYOUT.test(type) && value !== ';')
    .map(({ type, value }) => (type === 'StringLiteral' ? `"${value.slice(1, -1)}"` : value));
  return tokens
    .join('\0')
    .replace(/\0,(?=\0[)}])/g, '')
    .replace(/\(\0([\w$]+)\0\)(?=\0=>)/g, '$1');
}
