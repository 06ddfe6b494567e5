import { isUtf8 } from 'node:buffer';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { checkJson } from '../events/to-json.js';
import { limits } from '../limits.js';
import { parseJson } from '../values/parse-json.js';
import { Refusal } from './problem.js';

const ONLY_JSON = 'Send the body as JSON, with the header "Content-Type: application/json"';

/** Another site's page can post a form or plain text unasked, but JSON only with the server's consent. */
export function acceptOnlyJson(fastify: FastifyInstance): void {
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', (_request, _body, done) => done(new Refusal(415, ONLY_JSON)));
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

/** Such a page can also post no body at all. */
export function checkBrowserSentJson({ headers }: FastifyRequest): void {
  if (headers.origin !== undefined && headers['content-type'] === undefined) throw new Refusal(415, ONLY_JSON);
}

/** Fastify's own refusal does not say what the limit is. */
export function withBodyLimit(error: unknown): unknown {
  if ((error as { code?: string } | undefined)?.code !== 'FST_ERR_CTP_BODY_TOO_LARGE') return error;
  return new Refusal(413, `A request's body may have at most ${limits.bodyBytes} bytes`);
}

function parseBody(bytes: Buffer): unknown {
  if (bytes.length === 0) return undefined;
  if (!isUtf8(bytes)) throw new Refusal(400, 'The body is not UTF-8');
  const body = parseJson('The body', new TextDecoder().decode(bytes));
  checkJson('The body', body, 0);
  if (valuesIn(body) <= limits.bodyValues) return body;
  throw new Refusal(413, `A request's body may hold at most ${limits.bodyValues} values`);
}

function valuesIn(json: unknown): number {
  if (typeof json !== 'object' || json === null) return 1;
  return Object.values(json).reduce((sum: number, part) => sum + valuesIn(part), 1);
}
