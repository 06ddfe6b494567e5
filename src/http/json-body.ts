import { isUtf8 } from 'node:buffer';
import { checkJson } from '../events/to-json.js';
import { limits } from '../limits.js';
import { parseJson } from '../values/parse-json.js';
import { Refusal } from './problem.js';

/** Another site's page can post a form, plain text or nothing unasked, but JSON only with the server's consent. */
export function notJson(): Refusal {
  return new Refusal(415, 'Send the body as JSON, with the header "Content-Type: application/json"');
}

export function bodyTooLarge(): Refusal {
  return new Refusal(413, `A request's body may have at most ${limits.bodyBytes} bytes`);
}

export function parseBody(bytes: Buffer): unknown {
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
