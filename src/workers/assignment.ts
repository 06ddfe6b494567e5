import type { Partition } from '../generations/checkpoints.js';
import { generationFor, nameOf, type Generation } from '../generations/generation.js';
import type { Member, View } from './member.js';

// Every process works this out from the same view, and so they agree without talking.

/** The process that should work on a partition. */
export function assigneeOf(view: View, { generation, index, key }: Partition): string | undefined {
  const entry = view.catalog.get(generation.projection);
  if (!entry || entry.paused || isHeld(view, generation)) return undefined;
  const untried = untriedWorkers(view, generation, view.checkpoints.get(key)?.failedIn ?? []);
  const able = untried.length > 0 ? untried : untriedWorkers(view, generation, []);
  const offset = [...view.catalog.keys()].indexOf(entry.name);
  return able[(offset + index) % able.length]?.id;
}

/** The workers that keep a generation current, but for those that have failed on it. */
export function untriedWorkers(view: View, generation: Generation, failedIn: readonly string[]): Member[] {
  const entry = view.catalog.get(generation.projection);
  const runsIt = ({ projections }: Member): boolean =>
    projections.some((each) => each.name === entry?.name && generationFor(entry, each)?.number === generation.number);
  return workersAmong(view.alive, (member) => runsIt(member) && !failedIn.includes(member.id));
}

export function isHeld(view: View, generation: Generation): boolean {
  return view.alive.some(({ holds }) => holds.includes(nameOf(generation)));
}

/** The workers that fit or, where there are none, the standbys that do. */
export function workersAmong(members: readonly Member[], fits: (member: Member) => boolean): Member[] {
  const workers = members.filter((member) => member.role === 'worker' && fits(member));
  return workers.length > 0 ? workers : members.filter((member) => member.role === 'standby' && fits(member));
}
