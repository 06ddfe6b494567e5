import { sharedCall } from '../../async/shared-call.js';
import { IndexTableError } from '../../errors.js';
import { statusSchema } from '../../status/status.js';
import type { Context, Operation } from '../operation.js';
import { boolean, object, text } from '../schemas.js';

export function signalOperations({ app, metrics, schemas, closing }: Context): Operation[] {
  // Probes need no token, so however many come, they must not multiply the reads of the store.
  const readStatus = sharedCall(() => app.status());
  const probe = { method: 'GET', access: 'open', answer: object({ ok: boolean }) } as const;
  return [
    {
      id: 'status',
      method: 'GET',
      path: '/status',
      summary: 'The state and lag of each projection and reaction',
      answer: schemas.adopt('Status', statusSchema, 'input'),
      handle: readStatus,
    },
    {
      ...probe,
      id: 'live',
      path: '/health/live',
      summary: 'Whether the process answers',
      handle: () => ({ ok: true }),
    },
    {
      ...probe,
      id: 'ready',
      path: '/health/ready',
      summary: 'Whether every projection is built and moving, and the store and log are in reach',
      async handle() {
        if (!closing.aborted && (await readStatus().catch(() => undefined))?.ready) return { ok: true };
        throw new IndexTableError('not-ready', 'Not ready: /status says why');
      },
    },
    {
      id: 'metrics',
      method: 'GET',
      path: '/metrics',
      summary: 'Metrics for Prometheus',
      answer: text,
      mediaType: 'text/plain',
      handle: async () => metrics.render(await readStatus()),
    },
  ];
}
