import { valuesIn, type Member, type View } from '../cluster/member.js';
import { CHECKPOINT_KEYS, partitionOf, type Checkpoint, type Partition } from '../consumers/checkpoints.js';
import { encodeKey } from '../keys/key-codec.js';
import type { Reaction } from './define-reaction.js';

// What the control table has of a reaction: a checkpoint with its lease, and an item while it is paused.

/** No projection's name has a dot. */
const CONSUMER_PREFIX = 'reaction.';

export function partitionOfReaction({ name, timeout }: Pick<Reaction, 'name'> & Partial<Reaction>): Partition {
  return { ...partitionOf(CONSUMER_PREFIX + name, 1, 0), lingerMs: timeout };
}

export function pauseKeyOf(reaction: string): string {
  return encodeKey('paused', reaction);
}

export function isPausedIn({ control }: View, reaction: string): boolean {
  return control.has(pauseKeyOf(reaction));
}

/** The names of the reactions that have a checkpoint. */
export function reactionsIn(view: View): string[] {
  return valuesIn<Checkpoint>(view, CHECKPOINT_KEYS)
    .filter(({ projection }) => projection.startsWith(CONSUMER_PREFIX))
    .map(({ projection }) => projection.slice(CONSUMER_PREFIX.length));
}

/** Nothing, for a process whose config lacks the reaction. */
export function abilitiesOf({ reactions }: Pick<Member, 'reactions'>, reaction: string): readonly string[] | undefined {
  return reactions?.find(({ name }) => name === reaction)?.abilities;
}

export function workersOf({ alive }: View, reaction: string): Member[] {
  return alive.filter((member) => member.role === 'worker' && abilitiesOf(member, reaction));
}
