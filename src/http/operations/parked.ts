import { z } from 'zod';
import { parkedEventSchema, type ParkedEvents, type ParkedListOptions } from '../../consumers/parking.js';
import { IndexTableError } from '../../errors.js';
import { aLimit, firstPage } from '../../history/first-page.js';
import { isPosition } from '../../log/position.js';
import { parseInteger } from '../../queries/text-query.js';
import { aText, checkValue, oneOf, optionsOf } from '../../schemas/check-options.js';
import type { Context, Operation } from '../operation.js';
import { boolean, described, integer, object, text } from '../schemas.js';
import { control, routeOf, type Target } from './admin-operation.js';
import { pageOf } from './keyed-routes.js';
import { limit } from './lookup-parameters.js';

const RETRY_SUMMARIES = {
  projection: "run a row's parked events again, or every row's",
  reaction: "hand a stream's parked events back to its worker, or every stream's",
};

const listing = {
  id: described(text, "Only this row's events, or this stream's"),
  stuck: described(boolean, 'Only the event that each id is stuck at'),
  limit,
  cursor: described(text, 'From the page before'),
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
      ...routeOf(target, 'parked', 'a page of its parked events'),
      method: 'GET',
      query: listing,
      answer: pageOf(schemas.adopt('ParkedEvent', parkedEventSchema, 'input'), { more: boolean }),
      handle: ({ query }) => pageOfParked(parked, query),
    },
  ];
}

async function pageOfParked(
  parked: ParkedEvents,
  query: Partial<Record<keyof typeof listing, string>>,
): Promise<object> {
  const most = query.limit === undefined ? undefined : parseInteger('limit', query.limit);
  checkValue('The URL', 'limit', most, aLimit, 'invalid-input');
  checkValue('The URL', 'stuck', query.stuck ?? 'false', oneOf('true', 'false'), 'invalid-input');
  const after = query.cursor === undefined ? undefined : placeIn(query.cursor);
  const events = parked.list({ id: query.id, stuck: query.stuck === 'true', after });
  const { items, more } = await firstPage(events, most);
  const last = items.at(-1);
  return { items, more, cursor: more && last ? `${last.position}:${last.id}` : null };
}

function placeIn(cursor: string): ParkedListOptions['after'] {
  const [, position, id = ''] = /^(.*?):(.*)$/s.exec(cursor) ?? [];
  if (isPosition(position)) return { id, position };
  throw new IndexTableError('invalid-input', 'The cursor does not belong to this route');
}
