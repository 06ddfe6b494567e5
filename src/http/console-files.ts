import { posix } from 'node:path';

const FILES: Readonly<Record<string, { readonly file: string; readonly type: string }>> = {
  '/': { file: 'index.html', type: 'text/html; charset=utf-8' },
  '/console/main.js': { file: 'main.js', type: 'text/javascript; charset=utf-8' },
  '/console/main.css': { file: 'main.css', type: 'text/css; charset=utf-8' },
  '/console/icon.svg': { file: 'icon.svg', type: 'image/svg+xml' },
};

/** The files hold no data, and a browser must load them before it can ask for the token. */
export const CONSOLE_PATHS = Object.keys(FILES);

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-cache',
};

export async function consoleReply(
  path: string,
  url: string,
): Promise<{ status: number; headers: Record<string, string>; body?: string }> {
  const [asked = ''] = url.split('?');
  // The page's links are relative, so under a prefix it needs the slash.
  if (path === '/' && !asked.endsWith('/'))
    return { status: 302, headers: { location: `./${posix.basename(asked)}/` } };
  const { file = '', type = '' } = FILES[path] ?? {};
  // A module, so that a bundler takes the files along.
  const { default: texts } = await import('#console');
  return { status: 200, headers: { ...HEADERS, 'content-type': type }, body: texts[file] };
}
