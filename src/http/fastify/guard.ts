import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isIPv4 } from 'node:net';
import type { onRequestHookHandler } from 'fastify';
import { Refusal } from '../problem.js';

export function isLoopback(host: string): boolean {
  return host === '127.0.0.1' || host === 'localhost' || host === '::1' || (isIPv4(host) && host.startsWith('127.'));
}

/** Lets through those who hold the token or, without one, programs on this machine; and never another site's page. */
export function guard(token: string | undefined): onRequestHookHandler {
  // Hashes have one length, as a comparison in constant time needs.
  const expected = token === undefined ? undefined : hash('sha256', token, 'buffer');
  const refusalOf = (headers: IncomingHttpHeaders): Refusal | undefined => {
    if (isFromAnotherSite(headers)) return new Refusal(403, "Requests from another site's page are refused");
    if (expected) {
      if (holdsToken(headers, expected)) return undefined;
      return new Refusal(401, 'Send the token in the header "Authorization: Bearer <token>"');
    }
    // A site can point its own name at 127.0.0.1, and the browser then takes this server for part of that site.
    if (isLoopback(hostnameOf(headers.host))) return undefined;
    return new Refusal(403, 'Without a token, the Host header must be localhost or a loopback address');
  };
  return (request, reply, done) => {
    const refusal = refusalOf(request.headers);
    if (!refusal || request.routeOptions.config.access === 'open') return done();
    if (refusal.statusCode === 401) reply.header('www-authenticate', 'Bearer');
    done(refusal);
  };
}

function hostnameOf(host = ''): string {
  const [, bracketed, plain] = /^(?:\[(.*)\]|([^:]*))(?::\d*)?$/.exec(host) ?? [];
  return (bracketed ?? plain ?? '').toLowerCase();
}

/** Browsers say so themselves, which also holds behind a proxy that rewrites Host. Older ones send only Origin. */
function isFromAnotherSite({ 'sec-fetch-site': site, origin, host }: IncomingHttpHeaders): boolean {
  if (site !== undefined) return site !== 'same-origin' && site !== 'none';
  return origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`;
}

function holdsToken({ authorization = '' }: IncomingHttpHeaders, expected: Buffer): boolean {
  const given = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
  return given !== undefined && timingSafeEqual(hash('sha256', given, 'buffer'), expected);
}
