import { z } from 'zod';
import { parkedEventSchema, type ParkedEvent } from '../../consumers/parking.js';
import { limits } from '../../limits.js';
import { parseInteger } from '../../queries/text-query.js';
import { aText, aWholeNumber, checkValue, optionsOf } from '../../schemas/check-options.js';
import type { Context, Operation } from '../operation.js';
import { boolean, integer, list, object } from '../schemas.js';
import { control, routeOf, type Target } from './admin-operation.js';
import { limit } from './lookup-parameters.js';

const PARKED_LISTED = 100;

const RETRY_SUMMARIES = {
  projection: "run a row's parked events again, or every row's",
  reaction: "hand a stream's parked events back to its worker, or every stream's",
};

const anId = z.string().describe('a string');

/** All but the list need `admin`. */
export function parkedOperations({ app, schemas }: Context, target: Target): Operation[] {
  const parked = app.parked(target.name);
  return [
    control(
      target,
      ['parked/retry', RETRY_SUMMARIES[target.kind]],
      object({ parked: integer }),
      ({ id }) => parked.retry(id),
      optionsOf({ id: anId.optional() }),
    ),
    control(
      target,
      ['parked/discard', 'give up for good on one parked event'],
      object({ parked: integer, discarded: boolean }),
      ({ id, position }) => parked.discard(id, position),
      optionsOf({ id: anId, position: aText }),
    ),
    {
      ...routeOf(target, 'parked', 'the first of its parked events'),
      method: 'GET',
      query: { limit },
      answer: object({ items: list(schemas.adopt('ParkedEvent', parkedEventSchema, 'input')), more: boolean }),
      handle: ({ query }) => firstOf(parked.list(), query),
    },
  ];
}

async function firstOf(events: AsyncIterable<ParkedEvent>, query: { limit?: string }): Promise<object> {
  const most = query.limit === undefined ? PARKED_LISTED : parseInteger('limit', query.limit);
  checkValue('The URL', 'limit', most, aWholeNumber(1, limits.pageSize), 'invalid-input');
  const items: ParkedEvent[] = [];
  for await (const event of events) {
    if (items.length === most) return { items, more: true };
    items.push(event);
  }
  return { items, more: false };
}
