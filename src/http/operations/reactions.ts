import type { Reaction } from '../../reactions/define-reaction.js';
import { pendingTimerSchema, timerPaging } from '../../reactions/pending-timers.js';
import { reactionStatusSchema } from '../../status/status.js';
import type { Context, Operation } from '../operation.js';
import { control, type Target } from './admin-operation.js';
import { pageOf } from './keyed-routes.js';
import { parkedOperations } from './parked.js';

/** What an operator does to a reaction. */
export function reactionOperations(context: Context, { name }: Reaction): Operation[] {
  const { app, schemas } = context;
  const target: Target = { kind: 'reaction', name };
  const state = schemas.adopt('ReactionStatus', reactionStatusSchema, 'input');
  const timers = pageOf(schemas.adopt('PendingTimer', pendingTimerSchema, 'input'));
  const stateAfter = async (work: Promise<void>): Promise<unknown> => {
    await work;
    return (await app.status()).reactions.find((each) => each.name === name);
  };
  return [
    control(target, ['pause', 'stop its handlers and timers in every process'], state, () =>
      stateAfter(app.pause(name)),
    ),
    control(target, ['resume', 'end a pause'], state, () => stateAfter(app.resume(name))),
    control(
      target,
      ['timers', 'a page of its pending timers'],
      timers,
      (paging) => app.timers(name, paging),
      timerPaging,
    ),
    ...parkedOperations(context, target),
  ];
}
