/** `Map.groupBy`, which Node 20 lacks. The groups are in the order of their first members. */
export function groupBy<Each>(all: Iterable<Each>, nameOf: (each: Each) => string): Map<string, Each[]> {
  const groups = new Map<string, Each[]>();
  for (const each of all) {
    const name = nameOf(each);
    if (!groups.get(name)?.push(each)) groups.set(name, [each]);
  }
  return groups;
}
