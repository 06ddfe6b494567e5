import pLimit from 'p-limit';
import { IndexTableError } from '../../errors.js';
import type { Projection } from '../../projections/define-projection.js';
import { aBoolean, aText, optionsOf, someNames } from '../../schemas/check-options.js';
import { projectionStatusSchema } from '../../status/status.js';
import { verifyReportSchema } from '../../verify/findings.js';
import { untilUnwanted, type Context, type Operation } from '../operation.js';
import { anyObject, boolean, object } from '../schemas.js';
import { control, type Target } from './admin-operation.js';
import { parkedOperations } from './parked.js';

const READS_QUEUED = 2;

/** What an operator does to a projection. All but the list of parked events needs `admin`. */
export function controlOperations(context: Context, projection: Projection): Operation[] {
  const { app, schemas, closing } = context;
  const { name } = projection;
  const target: Target = { kind: 'projection', name };
  const state = schemas.adopt('ProjectionStatus', projectionStatusSchema, 'input');
  const report = schemas.adopt('VerifyReport', verifyReportSchema, 'input');
  const stateAfter = async (work: Promise<void>): Promise<unknown> => {
    await work;
    return (await app.status()).projections.find((each) => each.name === name);
  };
  // Each of these reads the whole projection and the log.
  const reading = pLimit(1);
  const alone = <Result>(work: () => Promise<Result>): Promise<Result> => {
    if (reading.pendingCount < READS_QUEUED) return reading(work);
    throw new IndexTableError('overloaded', `Too many verify and advise requests are waiting for projection "${name}"`);
  };

  return [
    control(target, ['rebuild', 'replay the log into new tables, and answer once they serve'], state, () =>
      stateAfter(app.rebuild(projection, { signal: closing })),
    ),
    control(target, ['rebuild/cancel', 'stop a rebuild'], object({ cancelled: boolean }), async () => {
      return { cancelled: await app.cancelRebuild(projection) };
    }),
    control(target, ['pause', 'stop its workers in every process'], state, () => stateAfter(app.pause(projection))),
    control(target, ['resume', 'end a pause, or try again after a halt'], state, () =>
      stateAfter(app.resume(projection)),
    ),
    control(
      target,
      ['verify', 'check the log, and compare indexes and totals with rows, and rows with the log'],
      report,
      (options, call) => alone(() => app.verify(projection, { ...options, signal: untilUnwanted(context, call) })),
      optionsOf({ repair: aBoolean, replay: aBoolean, log: aBoolean }).partial(),
    ),
    control(
      target,
      ['advise', 'measure its indexes, or a candidate field, on the data'],
      anyObject,
      (options, call) => alone(() => app.advise(projection, { ...options, signal: untilUnwanted(context, call) })),
      optionsOf({ index: aText, field: someNames }).partial(),
    ),
    ...parkedOperations(context, target),
  ];
}
