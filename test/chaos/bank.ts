import { randomInt, randomUUID } from 'node:crypto';
import {
  defineAggregate,
  defineEvents,
  defineReaction,
  IndexTableError,
  reject,
  type ReactionContext,
} from 'indextable';
import { z } from 'zod';
import { HAVING } from './releases.js';

export const ACCOUNTS = Array.from({ length: 6 }, (_, at) => `a${at}`);
export const OPENING_BALANCE = 100;
export const STUMBLE = 'The handler stumbled on purpose';

const request = z.object({
  token: z.string(),
  from: z.string(),
  to: z.string(),
  amount: z.number(),
  /** How long its timers run, at the least. */
  delayMs: z.number(),
  /** Where each process's first try at it throws. */
  stumbles: z.enum(['halfway', 'at the end']).optional(),
});
export type TransferRequest = z.infer<typeof request>;

// The nonce makes each try's input differ, so nothing but the derived key can tell a repeat.
const entry = z.object({ transfer: z.string(), amount: z.number(), nonce: z.string() });
const timed = entry.extend({ due: z.number() });
const fired = timed.extend({ now: z.number() });

const requests = defineEvents({ TransferRequested: request, ExpressRequested: request });
const entries = defineEvents({ Debited: entry, Credited: entry, Refused: entry, Reminded: fired, Audited: fired });

const requesting = (type: keyof typeof requests) => ({
  input: request.extend({ id: z.string() }),
  id: ({ id }: { id: string }) => id,
  decide: (_: unknown, input: TransferRequest) => [{ type, data: request.parse(input) }],
});
const desk = defineAggregate({ name: 'desk', events: requests, state: z.object({}), on: {} })
  .command('RequestTransfer', requesting('TransferRequested'))
  .command('RequestExpress', requesting('ExpressRequested'));

const entering = (type: 'Debited' | 'Credited' | 'Refused') => ({
  input: entry.extend({ id: z.string() }),
  id: ({ id }: { id: string }) => id,
  decide: (state: { balance: number } | null, input: z.infer<typeof entry>) => {
    if (type === 'Debited' && (state?.balance ?? OPENING_BALANCE) < input.amount) reject('too little money');
    return [{ type, data: entry.parse(input) }];
  },
});
const firing = (type: 'Reminded' | 'Audited') => ({
  input: timed.extend({ id: z.string() }),
  id: ({ id }: { id: string }) => id,
  decide: (_: unknown, input: z.infer<typeof timed>, { now }: { now: Date }) => [
    { type, data: { ...timed.parse(input), now: now.getTime() } },
  ],
});
const plainAccount = defineAggregate({
  name: 'account',
  events: entries,
  state: z.object({ balance: z.number() }),
  on: {
    Debited: (state, { data }) => ({ balance: (state?.balance ?? OPENING_BALANCE) - data.amount }),
    Credited: (state, { data }) => ({ balance: (state?.balance ?? OPENING_BALANCE) + data.amount }),
  },
})
  .command('Debit', entering('Debited'))
  .command('Credit', entering('Credited'))
  .command('NoteRefusal', entering('Refused'))
  .command('Remind', firing('Reminded'));

export type OnCall = (token: string, key: string) => void;

/** Desks take requests, and a reaction carries each out on two accounts. */
export function bankOf(release: number, onCall: OnCall) {
  const hasExpress = HAVING.expressTransfers.includes(release);
  const account = hasExpress ? plainAccount.command('Audit', firing('Audited')) : plainAccount;
  const tried = new Set<string>();

  const transferWith =
    (...timers: string[]) =>
    async ({ data }: { data: TransferRequest }, { dispatch, schedule, key }: ReactionContext) => {
      const { token, from, to, amount, delayMs } = data;
      onCall(token, key);
      const stumbles = tried.has(token) ? undefined : data.stumbles;
      tried.add(token);
      const on = (id: string) => ({ id, transfer: token, amount, nonce: randomUUID() });

      const isCovered = await dispatch('Debit', on(from)).then(Boolean, falseIfRejected);
      if (!isCovered) await dispatch('NoteRefusal', on(from));
      if (stumbles === 'halfway') throw new Error(STUMBLE);
      if (isCovered) await dispatch('Credit', on(to));
      for (const command of timers) {
        const due = Date.now() + delayMs + randomInt(500);
        await schedule(command, { ...on(to), due }, { at: new Date(due) });
      }
      if (stumbles === 'at the end') throw new Error(STUMBLE);
    };

  const on = {
    TransferRequested: transferWith('Remind'),
    ...(hasExpress && { ExpressRequested: transferWith('Remind', 'Audit') }),
  } as Record<keyof typeof requests, (event: { data: TransferRequest }, context: object) => Promise<void>>;
  const teller = defineReaction({ name: 'teller', events: requests, category: 'desk', aggregates: [account], on });
  return { desk, account, teller };
}

function falseIfRejected(error: unknown): false {
  if (error instanceof IndexTableError && error.code === 'rejected') return false;
  throw error;
}
