import type { Reaction } from '../../reactions/define-reaction.js';
import { reactionStatusSchema } from '../../status/status.js';
import type { Context, Operation } from '../operation.js';
import { control, type Target } from './admin-operation.js';
import { parkedOperations } from './parked.js';

/** What an operator does to a reaction. */
export function reactionOperations(context: Context, { name }: Reaction): Operation[] {
  const { app, schemas } = context;
  const target: Target = { kind: 'reaction', name };
  const state = schemas.adopt('ReactionStatus', reactionStatusSchema, 'input');
  const stateAfter = async (work: Promise<void>): Promise<unknown> => {
    await work;
    return (await app.status()).reactions.find((each) => each.name === name);
  };
  return [
    control(target, ['pause', 'stop its handlers and timers in every process'], state, () =>
      stateAfter(app.pause(name)),
    ),
    control(target, ['resume', 'end a pause'], state, () => stateAfter(app.resume(name))),
    ...parkedOperations(context, target),
  ];
}
