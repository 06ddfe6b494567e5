import type { FastifyReply } from 'fastify';
import pLimit from 'p-limit';
import { aWholeNumber, checkOptions, expectation, optional, type Expectation } from '../../data/check-options.js';
import type { JsonSchema } from '../../data/json-schema.js';
import { IndexTableError } from '../../errors.js';
import { limits } from '../../limits.js';
import type { ParkedEvent } from '../../maintenance/parked-events.js';
import type { Projection } from '../../projections/define-projection.js';
import { parseInteger } from '../../queries/text-query.js';
import { whileConnected, type Context, type Operation } from '../operation.js';
import { anyObject, boolean, integer, list, object, text } from '../schemas.js';
import { limit } from './lookup-parameters.js';
import { parkedEvent, projectionStatus, verifyReport } from './status-schemas.js';

const PARKED_LISTED = 100;
const READS_QUEUED = 2;

interface Options {
  readonly id?: string;
  readonly position?: string;
  readonly repair?: boolean;
  readonly replay?: boolean;
  readonly index?: string;
  readonly field?: string;
}

/** What an operator does to a projection. All but the list of parked events needs `admin`. */
export function controlOperations({ app, schemas, closing }: Context, projection: Projection): Operation[] {
  const { name } = projection;
  const parked = app.parked(projection);
  const state = schemas.add('ProjectionStatus', projectionStatus);
  const report = schemas.add('VerifyReport', verifyReport);
  const stillParked = object({ parked: integer });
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

  const control = (
    [verb, summary]: [string, string],
    answer: JsonSchema,
    run: (options: Options, reply: FastifyReply) => Promise<unknown>,
    body?: JsonSchema,
  ): Operation => ({
    id: `${name}.${verb.replace('/', '.')}`,
    method: 'POST',
    path: `/projections/${name}/${verb}`,
    summary: `${name}: ${summary}`,
    access: 'admin',
    body,
    answer,
    handle({ body: options = {} }, reply) {
      checkOptions('The body', options, expectationsOf(body), 'invalid-input');
      return run(options as Options, reply);
    },
  });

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
      ['verify', 'compare indexes with rows, and rows with the log'],
      report,
      (options, reply) => alone(() => app.verify(projection, { ...options, signal: untilUnwanted(reply) })),
      object({ repair: boolean, replay: boolean }, []),
    ),
    control(
      ['advise', 'measure its indexes, or a candidate field, on the data'],
      anyObject,
      (options, reply) => alone(() => app.advise(projection, { ...options, signal: untilUnwanted(reply) })),
      object({ index: text, field: text }, []),
    ),
    control(
      ['parked/retry', "run a row's parked events again, or every row's"],
      stillParked,
      ({ id }) => parked.retry(id),
      object({ id: text }, []),
    ),
    control(
      ['parked/discard', 'give up for good on one parked event'],
      object({ parked: integer, discarded: boolean }),
      ({ id, position }) => parked.discard(id as string, position as string),
      object({ id: text, position: text }),
    ),
    {
      id: `${name}.parked`,
      method: 'GET',
      path: `/projections/${name}/parked`,
      summary: `${name}: the first of its parked events`,
      query: { limit },
      answer: object({ items: list(parkedEvent), more: boolean }),
      handle: ({ query }) => firstOf(parked.list(), query as { limit?: string }),
    },
  ];
}

/** It takes the name in its body, as the config has no such projection to make a route for. */
export function dropOperation({ app, closing }: Context): Operation {
  const body = object({ projection: text });
  return {
    id: 'drop',
    method: 'POST',
    path: '/drop',
    summary: 'Remove the tables of a projection that the config no longer has',
    access: 'admin',
    body,
    answer: object({ generations: list(integer) }),
    handle({ body: given }) {
      checkOptions('The body', given, expectationsOf(body), 'invalid-input');
      return app.drop((given as { projection: string }).projection, { signal: closing });
    },
  };
}

function expectationsOf({ properties = {}, required = [] }: JsonSchema = {}): Record<string, Expectation> {
  const expectations = Object.entries(properties).map(([field, { type }]) => {
    const ofType = expectation(`a ${String(type)}`, (value) => typeof value === type);
    return [field, (required as string[]).includes(field) ? ofType : optional(ofType)] as const;
  });
  return Object.fromEntries(expectations);
}

async function firstOf(events: AsyncIterable<ParkedEvent>, query: { limit?: string }): Promise<object> {
  const most = query.limit === undefined ? PARKED_LISTED : parseInteger('limit', query.limit);
  checkOptions('The URL', { limit: most }, { limit: aWholeNumber(1, limits.pageSize) }, 'invalid-input');
  const items: ParkedEvent[] = [];
  for await (const event of events) {
    if (items.length === most) return { items, more: true };
    items.push(event);
  }
  return { items, more: false };
}
