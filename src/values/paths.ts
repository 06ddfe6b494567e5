import { isDeepStrictEqual } from 'node:util';
import { thaw } from './freeze.js';
import { fieldOf, isList, isRecord, setField } from './plain-data.js';

/** The field names and array indexes that lead to a part of a value. */
export type Path = readonly (string | number)[];

/** A value for one place. `undefined` stands for no field at all. */
export interface Edit {
  readonly path: Path;
  readonly value: unknown;
}

type Container = Record<string, unknown>;

export function valueAt(value: unknown, path: Path): unknown {
  const step = (part: unknown, name: string | number): unknown =>
    isRecord(part) || isList(part) ? fieldOf(part as Container, String(name)) : undefined;
  return path.reduce(step, value);
}

/** The places that a dotted path names in a value. Through an array it leads to each element, unless a number picks one. */
export function pathsMatching(value: unknown, text: string): Path[] {
  const follow = (part: unknown, steps: readonly string[], path: Path): Path[] => {
    const [step, ...rest] = steps;
    if (part === undefined || step === undefined) return part === undefined ? [] : [path];
    if (!isList(part) || /^\d+$/.test(step)) return follow(valueAt(part, [step]), rest, [...path, step]);
    return part.flatMap((element, at) => follow(element, steps, [...path, at]));
  };
  return follow(value, isRecord(value) && Object.hasOwn(value, text) ? [text] : text.split('.'), []);
}

/** A copy with the edits applied. */
export function edited(original: unknown, edits: readonly Edit[]): unknown {
  const root = { value: thaw(original) };
  for (const { path, value } of edits) {
    const steps = ['value', ...path];
    const name = String(steps.pop());
    const parent = valueAt(root, steps) as Container;
    if (value === undefined) delete parent[name];
    else setField<unknown>(parent, name, value);
  }
  return root.value;
}

/** The edits that turn one value into another, each as deep in it as it can be. */
export function editsBetween(from: unknown, to: unknown, path: (string | number)[] = [], edits: Edit[] = []): Edit[] {
  if (from === to) return edits;
  const compare = (name: string | number, one: unknown, other: unknown): void => {
    if (one === other) return;
    path.push(name);
    editsBetween(one, other, path, edits);
    path.pop();
  };
  if (isRecord(from) && isRecord(to)) {
    for (const name of Object.keys(from)) compare(name, from[name], fieldOf(to, name));
    for (const name of Object.keys(to)) if (!Object.hasOwn(from, name)) compare(name, undefined, to[name]);
  } else if (isList(from) && isList(to) && from.length === to.length) {
    from.forEach((element, at) => compare(at, element, to[at]));
  } else if (from instanceof Date && to instanceof Date ? +from !== +to : !isDeepStrictEqual(from, to)) {
    edits.push({ path: [...path], value: to });
  }
  return edits;
}

/** For a message: `"lines.0.price"`, or `the value` for the whole. */
export function nameOfPath(path: Path): string {
  return path.length > 0 ? JSON.stringify(path.join('.')) : 'the value';
}
