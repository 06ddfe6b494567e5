import { IndexTableError } from '../errors.js';
import type { Call, Caller, Operation, Subject } from '../http/operation.js';
import { Refusal } from '../http/problem.js';
import { anObject, aText, checkOptions, optionsOf } from '../schemas/check-options.js';
import { isRecord } from '../values/plain-data.js';

/** What a request asks for. */
export interface Asked extends Subject {
  /** Its OpenAPI id, such as `dispatch.PlaceOrder`, `orders.get` or `orders.byCustomer.list`. */
  readonly operation: string;
  /** All but commands and lookups is `admin`: also the status, the metrics and the API's description. */
  readonly kind: 'command' | 'query' | 'admin';
}

/** `false` gives 403. For another status, such as 401, throw an error that has it as `statusCode`. */
export type Authorize = (request: Request, asked: Asked) => boolean | Caller | Promise<boolean | Caller>;

const aCaller = optionsOf({ user: aText.optional(), metadata: anObject.optional() });

/** Throws unless `authorize` lets the call through. */
export async function callerOf(
  authorize: Authorize,
  request: Request,
  operation: Operation,
  call: Call,
): Promise<Caller> {
  const { id, kind = 'admin', subjectOf } = operation;
  const verdict = await authorize(request, { operation: id, kind, ...(await subjectOf?.(call)) });
  if (!verdict) throw new Refusal(403, 'You may not make this request');
  if (verdict === true) return {};
  // An error, a response or a session that is given by mistake must not count as consent.
  if (!isRecord(verdict)) {
    throw new IndexTableError('invalid-setup', 'authorize must give true, false or { user, metadata }');
  }
  checkOptions('What authorize gives', verdict, aCaller, 'invalid-setup');
  return verdict;
}
