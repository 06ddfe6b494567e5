import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import { IndexTableError } from '../../errors.js';
import { bodyTooLarge, notJson, parseBody } from '../json-body.js';

export function acceptOnlyJson(fastify: FastifyInstance): void {
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', (_request, _body, done) => done(notJson()));
  fastify.addContentTypeParser<Buffer>('application/json', { parseAs: 'buffer' }, (_, bytes, done) => {
    let body: unknown;
    try {
      body = parseBody(bytes);
    } catch (error) {
      return done(error as Error);
    }
    done(null, body);
  });
}

/** Inside another framework, its own parser may have read the body, as `express.json()` does. Fastify would wait for it for ever. */
export function bodyIfRead(raw: IncomingMessage & { body?: unknown }): Readable | undefined {
  if (!raw.readableEnded) return undefined;
  const [{ body }, receivedEncodedLength] = [raw, Number(raw.headers['content-length'])];
  if (body === undefined && raw.readableDidRead) {
    throw new IndexTableError('invalid-setup', "Other code has read the request's body, and not left it in `body`");
  }
  const isAsSent = typeof body === 'string' || Buffer.isBuffer(body);
  const bytes = Buffer.from(isAsSent ? body : raw.readableDidRead ? JSON.stringify(body) : '');
  return Object.assign(Readable.from([bytes]), { receivedEncodedLength });
}

/** Fastify's own refusal does not say what the limit is. */
export function withBodyLimit(error: unknown): unknown {
  return (error as { code?: string } | undefined)?.code === 'FST_ERR_CTP_BODY_TOO_LARGE' ? bodyTooLarge() : error;
}
