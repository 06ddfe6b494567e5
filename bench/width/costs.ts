import { defineApp } from 'indextable';
import { user, users } from '../../examples/shop/users.js';
import { plainAggregates } from '../goals/commands.js';
import { byEmail, variantOf } from '../support/shop-tables.js';
import { dropDatabase, inParallel, secondsOf, withApp, type Contender, type Contest } from '../support/trial.js';

// What each way of keeping an email index costs a command that changes the email.

const tables = (inline: boolean) => [variantOf(users, { indexes: { byEmail }, inline })];

function changingEmails(
  options: { unique?: boolean; inline?: boolean; keyed?: boolean; waits?: boolean },
  callers: number,
): Contender {
  const { unique, inline = false, keyed, waits } = options;
  const definition = defineApp({ aggregates: unique ? [user] : plainAggregates, projections: tables(inline) });
  const each = callers === 1 ? 1_000 : 150;
  return async (store) => {
    await dropDatabase(store);
    return withApp(definition, { store }, async (app) => {
      const change = (round: string) =>
        inParallel(callers, async (userId) => {
          for (let at = 0; at < each; at++) {
            const email = `${round}.${userId}.${at}@example.com`;
            const { position } = await app.dispatch(
              'ChangeEmail',
              { userId: `${userId}`, email },
              keyed ? { idempotencyKey: email } : {},
            );
            if (waits && !(await app.query('users').index.byEmail!.get(email, { waitFor: position })))
              throw new Error('Not found');
          }
        });
      await inParallel(callers, async (id) => {
        await app.dispatch('RegisterUser', {
          userId: `${id}`,
          email: `${id}@example.com`,
          name: 'Ada',
          city: 'London',
        });
      });
      await change('warm-up');
      return { value: (callers * each) / (await secondsOf(() => change('timed'))) };
    });
  };
}

export const costs: Contest[] = [1, 64].map((callers) => ({
  name: `costs-${callers}`,
  title: `ChangeEmail with an asynchronous index, ${callers === 1 ? 'one caller' : `${callers} callers`}`,
  unit: 'commands/s',
  ours: changingEmails({}, callers),
  rivals: {},
  beside: {
    'then a lookup with waitFor': changingEmails({ waits: true }, callers),
    inline: changingEmails({ inline: true }, callers),
    'inline, then a lookup': changingEmails({ inline: true, waits: true }, callers),
    'unique rule': changingEmails({ unique: true }, callers),
    'idempotency key': changingEmails({ keyed: true }, callers),
  },
}));
