import { readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import type { FastifyInstance } from 'fastify';

// The same folder from src/http and from dist/http.
const FOLDER = new URL('../../dist/console/', import.meta.url);

const FILES = [
  { url: '/', file: 'index.html', type: 'text/html; charset=utf-8' },
  { url: '/console/main.js', file: 'main.js', type: 'text/javascript; charset=utf-8' },
  { url: '/console/main.css', file: 'main.css', type: 'text/css; charset=utf-8' },
  { url: '/console/icon.svg', file: 'icon.svg', type: 'image/svg+xml' },
];

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-cache',
};

/** The files hold no data, and a browser must load them before it can ask for the token. */
export function serveConsole(fastify: FastifyInstance): void {
  for (const { url, file, type } of FILES) {
    fastify.get(url, { config: { access: 'open' } }, async (request, reply) => {
      const [path = ''] = request.url.split('?');
      // The page's links are relative, so under a prefix it needs the slash.
      if (url === '/' && !path.endsWith('/')) return reply.redirect(`./${posix.basename(path)}/`);
      const content = await readFile(new URL(file, FOLDER));
      return reply.headers(HEADERS).type(type).send(content);
    });
  }
}
