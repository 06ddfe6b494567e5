import { z } from 'zod';
import type { Aggregate } from '../../commands/define-aggregate.js';
import { IndexTableError } from '../../errors.js';
import type { RecordedEvent } from '../../events/define-events.js';
import { someTypes } from '../../history/event-reader.js';
import { aLimit, firstPage } from '../../history/first-page.js';
import { jsonFormOf } from '../../history/json-form.js';
import { parseAsOf } from '../../history/parse-as-of.js';
import { aCursor, jsonFormOfStep, type HistoryPageOptions } from '../../history/row-history.js';
import { isPosition } from '../../log/position.js';
import type { Projection } from '../../projections/define-projection.js';
import type { Page } from '../../queries/query-types.js';
import { aBoolean, aText, aWholeNumber, optionsOf } from '../../schemas/check-options.js';
import type { JsonSchema } from '../../schemas/json-schema.js';
import { untilUnwanted, type Call, type Context, type Operation } from '../operation.js';
import { anyObject, integer, object, orNull, text } from '../schemas.js';
import { adminOperation, control } from './admin-operation.js';
import { pageOf } from './keyed-routes.js';

// These need `admin`, as events hold more than rows show. They take a body, as a history's cursor is too long for a URL.

const paging = { limit: aLimit, cursor: aCursor };
const anId = z.string().describe('a string');

export function historyOperations(context: Context): Operation[] {
  const { aggregates, projections } = context.app.definition;
  const event = context.schemas.add(
    'RecordedEvent',
    object({
      ...{ type: text, data: {}, stream: text, streamId: text, revision: integer, position: text },
      ...{ recordedAt: { ...text, format: 'date-time' }, metadata: anyObject },
    }),
  );
  return [
    readAllOperation(context, event),
    readOperation(context, event),
    ...aggregates.map((aggregate) => loadOperation(context, aggregate)),
    ...projections.map((projection) => rowHistoryOperation(context, projection, event)),
  ];
}

function readAllOperation(context: Context, event: JsonSchema): Operation {
  const aPosition = z.string().refine(isPosition).describe('a position');
  return adminOperation(
    { id: 'readAll', path: '/events', summary: "A page of the log's events", answer: pageOf(event) },
    ({ after, types, limit, cursor }, call) => {
      const signal = untilUnwanted(context, call);
      const events = context.app.readAll({ after: checked(cursor, isPosition) ?? after, types, signal });
      return eventPage(events, limit, ({ position }) => position);
    },
    optionsOf({ after: aPosition.optional(), types: someTypes.optional(), ...paging }),
  );
}

function readOperation({ app }: Context, event: JsonSchema): Operation {
  return adminOperation(
    { id: 'read', path: '/events/stream', summary: "A page of one stream's events", answer: pageOf(event) },
    ({ stream, from = 0, asStored, limit, cursor }) => {
      const events = app.read(stream, {
        asStored,
        from: Number(checked(cursor, (given) => /^\d{1,15}$/.test(given)) ?? from),
      });
      return eventPage(events, limit, ({ revision }) => String(revision + 1));
    },
    optionsOf({ stream: aText, from: aWholeNumber(0).optional(), asStored: aBoolean.optional(), ...paging }),
  );
}

function loadOperation({ app, schemas }: Context, aggregate: Aggregate): Operation {
  const { name } = aggregate;
  const answer = object({ state: orNull(schemas.adopt(`${name}State`, aggregate.state, 'output')), revision: integer });
  const summary = `${name}: its state now, or as of a time or a position`;
  return adminOperation(
    { id: `load.${name}`, path: `/aggregates/${name}/state`, summary, answer },
    ({ id, asOf }) => app.load(aggregate, id, { asOf: parseAsOf(asOf) }),
    optionsOf({ id: anId, asOf: aText.optional() }),
  );
}

function rowHistoryOperation(context: Context, projection: Projection, event: JsonSchema): Operation {
  const { name } = projection;
  const row = orNull(context.schemas.adoptJson(`${name}Row.own`, projection.ownSchema()));
  const page = async (id: string, options: HistoryPageOptions, call: Call): Promise<Page<unknown>> => {
    const signal = untilUnwanted(context, call);
    const { items, cursor } = await context.app.query(projection).historyPage(id, { ...options, signal });
    return { items: items.map(jsonFormOfStep), cursor };
  };
  return control(
    { kind: 'projection', name },
    ['history', "a page of one row's events, each with the row before and after it"],
    pageOf(object({ event, before: row, after: row })),
    ({ id, limit, cursor }, call) => page(id, { limit, cursor }, call),
    optionsOf({ id: anId, ...paging }),
  );
}

async function eventPage(
  events: AsyncIterable<RecordedEvent>,
  limit: number | undefined,
  cursorAfter: (last: RecordedEvent) => string,
): Promise<Page<RecordedEvent>> {
  const { items, more } = await firstPage(events, limit, jsonFormOf);
  const last = items.at(-1);
  return { items: items.map(jsonFormOf), cursor: more && last ? cursorAfter(last) : null };
}

function checked(cursor: string | null | undefined, fits: (cursor: string) => boolean): string | undefined {
  if (cursor && !fits(cursor)) throw new IndexTableError('invalid-input', 'The cursor does not belong to this route');
  return cursor ?? undefined;
}
