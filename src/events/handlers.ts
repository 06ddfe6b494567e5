import { aFunction, checkNames, checkValue } from '../schemas/check-options.js';
import { thaw } from '../values/freeze.js';
import { fieldOf, isRecord, isSameData, kindOf, type Fields } from '../values/plain-data.js';
import {
  checkEvents,
  storedTypesOf,
  type DeclaredType,
  type EventSchemas,
  type RecordedEvent,
} from './define-events.js';

/** Gives the next row or state. */
export type Handler<Context> = (current: Fields | null, event: RecordedEvent, context: Context) => object | null;

/** How one type in the log is read and handled. */
export interface Handling<Context> extends DeclaredType {
  readonly handle: Handler<Context>;
  /** The user's own function, by whose source a change is noticed. */
  readonly source: unknown;
}

type Unchecked<Context> = (...args: Parameters<Handler<Context>>) => unknown;

const CALLS_WATCHED = 32;
const CALLS_PRIMED = 256;

/** Checks an `on` option, and gives its handlers by the types' names in the log. Each throws rather than lose an update. */
export function handlersOf<Context>(
  owner: string,
  kind: 'row' | 'state',
  on: object,
  events: EventSchemas,
): ReadonlyMap<string, Handling<Context>> {
  const handlers = [...sourcesOf<Unchecked<Context>>(owner, on, events)].map(([name, declared]) => {
    const handle = checked(kind, quickToSpread(declared.source), String(declared.source));
    return [name, { ...declared, handle }] as const;
  });
  return new Map(handlers);
}

/** Checks an `on` option, and gives its functions as they are, by the types' names in the log. */
export function sourcesOf<Source>(
  owner: string,
  on: object,
  events: EventSchemas,
): ReadonlyMap<string, DeclaredType & { readonly source: Source }> {
  checkEvents(owner, events);
  const types = Object.keys(on);
  checkNames(owner, 'event type', types, Object.keys(events));
  for (const [type, handler] of Object.entries(on)) checkValue(owner, type, handler, aFunction);
  const sources = new Map<string, DeclaredType & { readonly source: Source }>();
  for (const [name, declared] of [...storedTypesOf(events)].sort(([one], [other]) => (one < other ? -1 : 1))) {
    const source = declared !== 'ignored' && fieldOf(on as Record<string, Source>, declared.type);
    if (source) sources.set(name, { ...declared, source });
  }
  return sources;
}

/**
 * Outside strict mode, writing to a frozen object is silently ignored. So a handler is checked on a copy: in its first
 * calls, in all of them if its source assigns to a field of its first parameter, and whenever it seems to change no row.
 */
function checked<Context>(kind: string, handle: Unchecked<Context>, source: string): Handler<Context> {
  let callsToWatch = assignsToFirstParameter(source) ? Infinity : CALLS_WATCHED;
  return (current, event, context) => {
    if (current === null || callsToWatch === 0) {
      const result = checkResult(kind, handle(current, event, context));
      if (result !== current || current === null || kind !== 'row') return result;
    }
    const copy = thaw(current);
    const result = checkResult(kind, handle(copy, event, context));
    if (!isSameData(copy, current)) {
      throw new TypeError(`the handler changed its ${kind}, which is read-only: return a new one`);
    }
    callsToWatch = Math.max(callsToWatch - 1, 0);
    return result === copy ? current : result;
  };
}

function assignsToFirstParameter(source: string): boolean {
  const name = /^(?:[\w$\s]*\(\s*)?(\w+)\s*(?:[,)]|=>)/.exec(source)?.[1];
  const field = String.raw`\b${name}(\.[\w$]+|\[[^\]]*\])+`;
  const assignment = String.raw`${field}\s*(\+\+|--|[-+*/%&|^?]*=(?![=>]))|(\+\+|--|delete\s)\s*${field}`;
  return name !== undefined && new RegExp(assignment).test(source);
}

/**
 * In Node 20, `{ ...data, status }` makes a new hidden class on every call, and all that reads the result slows down.
 * That stops for good once the spread has met a frozen object or one kept as a dictionary, which the first calls get.
 */
function quickToSpread<Context>(handle: Unchecked<Context>): Unchecked<Context> {
  let primed = 0;
  return (current, event, context) => {
    const isPrimed = primed >= CALLS_PRIMED || !isRecord(event.data) || Object.isFrozen(event.data);
    if (isPrimed) return handle(current, event, context);
    primed++;
    const data: unknown = Object.setPrototypeOf(Object.assign(Object.create(null), event.data), Object.prototype);
    return handle(current, { ...event, data }, context);
  };
}

function checkResult(kind: string, result: unknown): object | null {
  // Nothing else will ever wait for it, and its failure would end the process.
  if (result instanceof Promise) result.catch(() => undefined);
  else if (typeof result === 'object') return result;
  throw new TypeError(`the handler returned ${kindOf(result)}, not a ${kind} or null`);
}

/** All the code that decides what handlers make of stored events. */
export function codeOf(handlers: ReadonlyMap<string, Handling<never>>): unknown[] {
  return [...handlers].map(([name, { type, schema, source }]) => [name, type, schema, source]);
}
