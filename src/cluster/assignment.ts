import type { Member, View } from './member.js';

// Every process works these out from the same view, and so they agree without talking.

/** The workers that fit or, where there are none, the standbys that do. */
export function workersAmong({ alive }: View, fits: (member: Member) => boolean): Member[] {
  const workers = alive.filter((member) => member.role === 'worker' && fits(member));
  return workers.length > 0 ? workers : alive.filter((member) => member.role === 'standby' && fits(member));
}

/** The process whose turn it is among those that fit. One that has failed at the work comes last. */
export function assigneeOf(
  view: View,
  fits: (member: Member) => boolean,
  turn: number,
  failedIn: readonly string[] = [],
): string | undefined {
  const untried = workersAmong(view, (member) => fits(member) && !failedIn.includes(member.id));
  const able = untried.length > 0 ? untried : workersAmong(view, fits);
  return able[turn % able.length]?.id;
}

export function isHeld({ alive }: View, group: string): boolean {
  return alive.some(({ holds }) => holds.includes(group));
}
