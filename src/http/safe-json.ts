import type { FastifyReply } from 'fastify';
import { withoutCredentials } from '../errors.js';

const MESSAGE_FIELDS = new Set(['problems', 'message', 'error']);

/** For answers that quote what a handler or a driver threw, which may name a URL with its password. */
export function toSafeJson(answer: unknown, reply: FastifyReply): string {
  const hide = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(hide) : typeof value === 'string' ? withoutCredentials(value) : value;
  reply.type('application/json; charset=utf-8');
  return JSON.stringify(answer, (field, value: unknown) => (MESSAGE_FIELDS.has(field) ? hide(value) : value));
}
