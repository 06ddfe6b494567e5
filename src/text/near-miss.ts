import leven from 'leven';

/** What is left of a name without its case, spaces and signs. */
export function bareName(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

/** Whether one name looks like a typo of the other. Names that differ in a number, such as versions, do not. */
export function isNearMiss(name: string, other: string, mostSlips: number): boolean {
  const [one, two] = [bareName(name), bareName(other)];
  if (name === other || one.replace(/\D/g, '') !== two.replace(/\D/g, '')) return false;
  return leven(one, two, { maxDistance: mostSlips + 1 }) <= mostSlips;
}
