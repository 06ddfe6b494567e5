import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Edit } from '../values/paths.js';
import { fieldOf, isList, isRecord } from '../values/plain-data.js';

// Standard Schema tells nothing of what a schema does to a value. Zod 4 documents `_zod.def` for libraries that must know.

interface ZodNode extends StandardSchemaV1 {
  readonly _zod: { readonly def: Definition; readonly innerType?: ZodNode };
}

interface Definition {
  readonly type?: string;
  readonly check?: string;
  readonly coerce?: boolean;
  readonly shape?: Readonly<Record<string, ZodNode>>;
  readonly options?: readonly ZodNode[];
  readonly items?: readonly ZodNode[];
  readonly element?: ZodNode;
  readonly valueType?: ZodNode;
  readonly catchall?: ZodNode;
  readonly rest?: ZodNode | null;
  readonly innerType?: ZodNode;
  readonly left?: ZodNode;
  readonly right?: ZodNode;
  readonly in?: ZodNode;
  readonly out?: ZodNode;
}

/** A recursive schema that a function makes anew at each level has no end. */
const MOST_NODES = 10_000;

/** Nothing, for anything but a Zod schema or check. */
export function definitionOf(value: unknown): Definition | undefined {
  return (value as Partial<ZodNode> | null | undefined)?._zod?.def;
}

/** The kinds of schema and check that a Zod schema is made of, such as `object`, `default` and `overwrite`. */
export function kindsIn(schema: unknown): Set<string> {
  const kinds = new Set<string>();
  const nodes = new Set([schema]);
  for (const node of nodes) {
    if (nodes.size > MOST_NODES) return kinds.add('lazy');
    const definition = definitionOf(node) ?? {};
    const { type, check, coerce, shape = {} } = definition;
    // A refinement has the type `custom` as well, but only looks.
    kinds.add(type === 'date' && coerce ? 'coerced-date' : type && check ? 'check' : (type ?? check ?? 'check'));
    const parts = Object.values(Object.getOwnPropertyDescriptors(definition)).flatMap(({ value }) => value as unknown);
    for (const part of [...parts, ...Object.values(shape)]) if (definitionOf(part)) nodes.add(part);
  }
  return kinds;
}

/** Adds to `found` those values that a `z.coerce.date()` would be given and that pass the test. */
export type DateFinder = (value: unknown, path: (string | number)[], search: DateSearch) => void;

export interface DateSearch {
  readonly test: (value: unknown) => boolean;
  readonly found: Edit[];
}

const finders = new WeakMap<object, DateFinder | null>();

/** `null` for a schema without such a date. Each part's finder is made on first use, as a schema may hold itself. */
export function dateFinderOf(schema: unknown): DateFinder | null {
  if (!definitionOf(schema)) return null;
  const node = schema as ZodNode;
  let finder = finders.get(node);
  if (finder === undefined) {
    const kinds = kindsIn(node);
    let made: DateFinder | undefined;
    finder =
      kinds.has('coerced-date') || kinds.has('lazy')
        ? (value, path, search) => (made ??= makeFinder(node))(value, path, search)
        : null;
    finders.set(node, finder);
  }
  return finder;
}

function makeFinder({ _zod: { def, innerType } }: ZodNode): DateFinder {
  if (def.type === 'date') {
    return (value, path, { test, found }) => void (test(value) && found.push({ path: [...path], value }));
  }
  if (def.options) {
    return (value, path, search) =>
      dateFinderOf(def.options?.find((each) => takes(each, value)))?.(value, path, search);
  }
  const others = dateFinderOf(def.element ?? def.valueType ?? def.catchall ?? def.rest);
  const named = (def.shape ?? def.items) as Readonly<Record<string, ZodNode>> | undefined;
  if (named || others) return partsFinder(named ?? {}, others);
  // What a transform hands on is the user's own doing, so only plain text is followed through a pipe.
  const piped = definitionOf(def.in)?.type === 'string' ? def.out : def.in;
  const inner = [def.innerType ?? innerType ?? piped ?? def.left, def.right].map(dateFinderOf);
  return (value, path, search) => {
    if (value !== null || def.type !== 'nullable') for (const finder of inner) finder?.(value, path, search);
  };
}

function partsFinder(named: Readonly<Record<string, ZodNode>>, others: DateFinder | null): DateFinder {
  const dated = Object.keys(named).filter((name) => dateFinderOf(named[name]));
  return (value, path, search) => {
    if (!isRecord(value) && !isList(value)) return;
    for (const name of others ? Object.keys(value) : dated) {
      const part = fieldOf(value as Record<string, unknown>, name);
      if (part === undefined) continue;
      path.push(name);
      (Object.hasOwn(named, name) ? dateFinderOf(named[name]) : others)?.(part, path, search);
      path.pop();
    }
  };
}

/** An asynchronous branch cannot say at once, and is taken to fit. */
function takes(schema: ZodNode, value: unknown): boolean {
  const result = schema['~standard'].validate(value);
  if (result instanceof Promise) result.catch(() => undefined);
  return result instanceof Promise || !result.issues;
}
