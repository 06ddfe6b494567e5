import { z } from 'zod';
import { checkStreamsExist } from '../../erasure/check-streams-exist.js';
import { amendedSchema } from '../../erasure/eraser.js';
import { aBoolean, aText, optionsOf } from '../../schemas/check-options.js';
import { untilUnwanted, type Context, type Operation } from '../operation.js';
import { adminOperation } from './admin-operation.js';

const someStreams = z.array(aText).min(1).describe('a list of one or more stream names');
const someChanges = z
  .record(z.string(), z.record(z.string(), z.unknown()))
  .describe('an object with the new value of each path, by event type');

/** Names and values go in the body, as servers and proxies log URLs. Only a dry run stops when its caller leaves. */
export function erasureOperations(context: Context): Operation[] {
  const { app, schemas, closing } = context;
  const answer = schemas.adopt('Amended', amendedSchema, 'input');
  return [
    adminOperation(
      { id: 'erase', path: '/erase', summary: 'Erase streams for good, with all that was made of them', answer },
      async ({ streams, dryRun }, call) => {
        const plan = await app.erase(streams, {
          dryRun: true,
          signal: dryRun ? untilUnwanted(context, call) : closing,
        });
        checkStreamsExist(plan);
        return dryRun ? plan : app.erase(streams, { signal: closing });
      },
      optionsOf({ streams: someStreams, dryRun: aBoolean.optional() }),
    ),
    adminOperation(
      { id: 'redact', path: '/redact', summary: "Replace values in one stream's events for good", answer },
      ({ stream, changes, dryRun }, call) =>
        app.redact(stream, changes, { dryRun, signal: dryRun ? untilUnwanted(context, call) : closing }),
      optionsOf({ stream: aText, changes: someChanges, dryRun: aBoolean.optional() }),
    ),
  ];
}
