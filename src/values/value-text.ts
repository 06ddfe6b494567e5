import type { Data, Fields } from './plain-data.js';

type Path = string[];
type Container = Record<string, unknown>;

/** A value that JSON would lose: a date, as its time, or negative zero, as `null`. */
type Patch = [path: Path, time: number | null];

/** Plain JSON where that is exact; otherwise an array of the JSON and its patches. */
export function toText(value: Fields): string {
  const patches: Patch[] = [];
  findPatches(value, [], patches);
  return JSON.stringify(patches.length === 0 ? value : [value, patches]);
}

export function fromText(text: string): Fields {
  const parsed = JSON.parse(text) as Fields | [Fields, Patch[]];
  if (!Array.isArray(parsed)) return parsed;
  const [value, patches] = parsed;
  for (const [path, time] of patches) {
    const last = path.pop() as string;
    const parent = path.reduce<Container>((container, name) => container[name] as Container, value);
    parent[last] = time === null ? -0 : new Date(time);
  }
  return value;
}

function findPatches(container: Fields, path: Path, patches: Patch[]): void {
  for (const name in container) {
    const child = container[name] as Data;
    if (typeof child !== 'object' || child === null) {
      if (Object.is(child, -0)) patches.push([[...path, name], null]);
    } else if (child instanceof Date) {
      patches.push([[...path, name], child.getTime()]);
    } else {
      path.push(name);
      findPatches(child as Fields, path, patches);
      path.pop();
    }
  }
}
