import type { Partition } from '../generations/checkpoints.js';
import { generationFor, nameOf, type Generation } from '../generations/generation.js';
import type { Member, View } from './member.js';

// Every process works this out from the same view, and so they agree without talking.

/** The process that should work on a partition. */
export function assigneeOf(view: View, { generation, index }: Partition): string | undefined {
  const entry = view.catalog.get(generation.projection);
  if (!entry || entry.paused || isHeld(view, generation)) return undefined;
  const able = workersAmong(view.alive, ({ projections }) =>
    projections.some((each) => each.name === entry.name && generationFor(entry, each)?.number === generation.number),
  );
  const offset = [...view.catalog.keys()].indexOf(entry.name);
  return able[(offset + index) % able.length]?.id;
}

export function isHeld(view: View, generation: Generation): boolean {
  return view.alive.some(({ holds }) => holds.includes(nameOf(generation)));
}

/** The workers that fit or, where there are none, the standbys that do. */
export function workersAmong(members: readonly Member[], fits: (member: Member) => boolean): Member[] {
  const workers = members.filter((member) => member.role === 'worker' && fits(member));
  return workers.length > 0 ? workers : members.filter((member) => member.role === 'standby' && fits(member));
}
