import type { FastifyReply } from 'fastify';
import pLimit from 'p-limit';
import { z } from 'zod';
import { parkedEventSchema, type ParkedEvent } from '../../consumers/parking.js';
import { IndexTableError } from '../../errors.js';
import { limits } from '../../limits.js';
import type { Projection } from '../../projections/define-projection.js';
import { parseInteger } from '../../queries/text-query.js';
import { aBoolean, aText, aWholeNumber, checkOptions, checkValue, optionsOf } from '../../schemas/check-options.js';
import type { JsonSchema } from '../../schemas/json-schema.js';
import { projectionStatusSchema } from '../../status/status.js';
import { verifyReportSchema } from '../../verify/findings.js';
import { whileConnected, type Context, type Operation } from '../operation.js';
import { anyObject, boolean, integer, list, object, plainSchemaOf } from '../schemas.js';
import { limit } from './lookup-parameters.js';

const PARKED_LISTED = 100;
const READS_QUEUED = 2;

const NO_BODY = optionsOf({});
const aRowId = z.string().describe('a string');

/** What an operator does to a projection. All but the list of parked events needs `admin`. */
export function controlOperations({ app, schemas, closing }: Context, projection: Projection): Operation[] {
  const { name } = projection;
  const parked = app.parked(projection);
  const state = schemas.adopt('ProjectionStatus', projectionStatusSchema, 'input');
  const report = schemas.adopt('VerifyReport', verifyReportSchema, 'input');
  const stateAfter = async (work: Promise<void>): Promise<unknown> => {
    await work;
    return (await app.status()).projections.find((each) => each.name === name);
  };
  const untilUnwanted = (reply: FastifyReply): AbortSignal => AbortSignal.any([closing, whileConnected(reply)]);
  // Each of these reads the whole projection and the log.
  const reading = pLimit(1);
  const alone = <Result>(work: () => Promise<Result>): Promise<Result> => {
    if (reading.pendingCount < READS_QUEUED) return reading(work);
    throw new IndexTableError('overloaded', `Too many verify and advise requests are waiting for projection "${name}"`);
  };

  const control = <Body extends z.ZodObject>(
    [verb, summary]: [string, string],
    answer: JsonSchema,
    run: (options: z.infer<Body>, reply: FastifyReply) => Promise<unknown>,
    body?: Body,
  ): Operation => {
    const names = { id: `${name}.${verb.replace('/', '.')}`, path: `/projections/${name}/${verb}` };
    return adminOperation({ ...names, summary: `${name}: ${summary}`, answer }, run, body);
  };

  return [
    control(['rebuild', 'replay the log into new tables, and answer once they serve'], state, () =>
      stateAfter(app.rebuild(projection, { signal: closing })),
    ),
    control(['rebuild/cancel', 'stop a rebuild'], object({ cancelled: boolean }), async () => {
      return { cancelled: await app.cancelRebuild(projection) };
    }),
    control(['pause', 'stop its workers in every process'], state, () => stateAfter(app.pause(projection))),
    control(['resume', 'end a pause, or try again after a halt'], state, () => stateAfter(app.resume(projection))),
    control(
      ['verify', 'check the log, and compare indexes and totals with rows, and rows with the log'],
      report,
      (options, reply) => alone(() => app.verify(projection, { ...options, signal: untilUnwanted(reply) })),
      optionsOf({ repair: aBoolean, replay: aBoolean, log: aBoolean }).partial(),
    ),
    control(
      ['advise', 'measure its indexes, or a candidate field, on the data'],
      anyObject,
      (options, reply) => alone(() => app.advise(projection, { ...options, signal: untilUnwanted(reply) })),
      optionsOf({ index: aText, field: aText }).partial(),
    ),
    control(
      ['parked/retry', "run a row's parked events again, or every row's"],
      object({ parked: integer }),
      ({ id }) => parked.retry(id),
      optionsOf({ id: aRowId.optional() }),
    ),
    control(
      ['parked/discard', 'give up for good on one parked event'],
      object({ parked: integer, discarded: boolean }),
      ({ id, position }) => parked.discard(id, position),
      optionsOf({ id: aRowId, position: aText }),
    ),
    {
      id: `${name}.parked`,
      method: 'GET',
      path: `/projections/${name}/parked`,
      summary: `${name}: the first of its parked events`,
      query: { limit },
      answer: object({ items: list(schemas.adopt('ParkedEvent', parkedEventSchema, 'input')), more: boolean }),
      handle: ({ query }) => firstOf(parked.list(), query as { limit?: string }),
    },
  ];
}

/** It takes the name in its body, as the config has no such projection to make a route for. */
export function dropOperation({ app, closing }: Context): Operation {
  const summary = "Remove a projection's unused tables, or all of them if the config no longer has it";
  return adminOperation(
    { id: 'drop', path: '/drop', summary, answer: object({ generations: list(integer) }) },
    ({ projection }) => app.drop(projection, { signal: closing }),
    optionsOf({ projection: aText }),
  );
}

function adminOperation<Body extends z.ZodObject>(
  about: Pick<Operation, 'id' | 'path' | 'summary' | 'answer'>,
  run: (options: z.infer<Body>, reply: FastifyReply) => Promise<unknown>,
  body?: Body,
): Operation {
  const handle: Operation['handle'] = ({ body: options = {} }, reply) => {
    checkOptions('The body', options, body ?? NO_BODY, 'invalid-input');
    return run(options as z.infer<Body>, reply);
  };
  return { ...about, method: 'POST', access: 'admin', body: body && plainSchemaOf(body), handle };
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
