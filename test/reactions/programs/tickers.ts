import { defineAggregate, defineApp, defineEvents, defineReaction } from 'indextable';
import { z } from 'zod';

export interface Script {
  readonly name: string;
  readonly store: string;
  readonly file: string;
  /** How long a slow call takes, unless the pace changes first. */
  readonly slowMs: number;
}

/** `slowFrom`: each stream's calls are slow from this event on. At first all are. */
export type Order = 'join' | 'close' | { readonly slowFrom: number };

export interface Mark {
  readonly process: string;
  readonly reaction: string;
  readonly stream: string;
  readonly step: `${'begin' | 'end'} ${number}`;
}

/** Reactions are dealt out in turn, so with three, each of up to three processes is sure to be given one. */
export const REACTIONS = ['first', 'second', 'third'];

const events = defineEvents({ Ticked: z.object({}) });
const ticker = defineAggregate({ name: 'ticker', events, state: z.object({}), on: {} }).command('Tick', {
  input: z.object({ id: z.string(), count: z.number() }),
  id: ({ id }) => id,
  decide: (_, { count }) => Array.from({ length: count }, () => ({ type: 'Ticked', data: {} })),
});

export function tickersWith(onTick: (reaction: string, stream: string, nth: number) => unknown) {
  const reactions = REACTIONS.map((name) =>
    defineReaction({
      ...{ name, events, concurrency: 16, timeout: 120_000 },
      on: { Ticked: ({ streamId, revision }) => onTick(name, streamId, revision) },
    }),
  );
  return defineApp({ aggregates: [ticker], reactions });
}
