import { setTimeout } from 'node:timers/promises';
import type { App, ReactionStatus } from 'indextable';

/** After a stream's fifth failure in a row, the next try alone is half a minute away. */
const PATIENCE_MS = 180_000;
const POLL_MS = 250;

/** Every request is handled, every timer has fired, and nothing is parked. */
export const untilDrained = (app: App) =>
  until(app, 'finish its work', ({ state, parked, nextTimerAt }) => state === 'live' && !parked && !nextTimerAt);

/** Work has come that no running release can do. */
export const untilWorkIsLeft = (app: App) =>
  until(app, 'leave work for a later release', (_, problems) => problems.join().includes('which no worker has'));

async function until(app: App, goal: string, holds: (status: ReactionStatus, problems: string[]) => boolean) {
  const deadline = Date.now() + PATIENCE_MS;
  // Twice in a row, as a status is read in parts, and can miss a timer on its way from the index to the queue.
  for (let streak = 0; streak < 2; await setTimeout(POLL_MS)) {
    const { reactions, problems } = await app.status();
    const teller = reactions.find(({ name }) => name === 'teller')!;
    streak = holds(teller, problems) ? streak + 1 : 0;
    if (streak === 0 && Date.now() > deadline) {
      throw new Error(`the reaction did not ${goal}: ${JSON.stringify([...reactions, ...problems])}`);
    }
  }
}
