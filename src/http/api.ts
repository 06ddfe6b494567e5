import { setMaxListeners } from 'node:events';
import type { Subscription } from 'rxjs';
import type { App } from '../app/app.js';
import { IndexTableError } from '../errors.js';
import { notJson } from './json-body.js';
import { Metrics } from './metrics.js';
import { openApiOperation } from './openapi.js';
import { checkParameters, type Call, type Context, type Operation } from './operation.js';
import { commandOperations } from './operations/commands.js';
import { controlOperations } from './operations/controls.js';
import { definitionOperations } from './operations/definitions.js';
import { dropOperation } from './operations/drop.js';
import { erasureOperations } from './operations/erasure.js';
import { historyOperations } from './operations/history.js';
import { lookupOperations } from './operations/lookups.js';
import { reactionOperations } from './operations/reactions.js';
import { signalOperations } from './operations/signals.js';
import { Refusal } from './problem.js';
import { Schemas } from './schemas.js';

/** An app's one table of operations, for any server to offer. */
export class Api {
  readonly context: Context;
  readonly operations: readonly Operation[];
  private readonly closing = new AbortController();
  private readonly recording: Subscription;

  /** Without `isWhole` it has only the status, health and metrics. */
  constructor(app: App<unknown>, admin: boolean, isWhole: boolean) {
    if (!app?.definition) throw new IndexTableError('invalid-setup', '"app" must be what createApp gives');
    setMaxListeners(0, this.closing.signal);
    const [metrics, schemas] = [new Metrics(app.definition), new Schemas()];
    this.recording = app.activity.subscribe((activity) => metrics.record(activity));
    const context = (this.context = { app: app as App, admin, metrics, schemas, closing: this.closing.signal });
    const operations = [...(isWhole ? appOperations(context) : []), ...signalOperations(context)];
    const offered = operations.filter(({ access }) => admin || access !== 'admin');
    this.operations = [...operations, openApiOperation(offered, schemas)];
  }

  /** Throws for a call that the operation must not be given. */
  check({ method, access, query, required = [] }: Operation, call: Call): void {
    if (access === 'admin' && !this.context.admin)
      throw new Refusal(403, 'This route needs a server started with --admin');
    if (method === 'POST' && call.header('origin') !== undefined && call.header('content-type') === undefined)
      throw notJson();
    // Probes and scrapers add parameters of their own. Elsewhere a misspelt one would silently change the answer.
    if (method === 'POST' || query) checkParameters(call, query ?? {}, required);
  }

  close(): void {
    this.closing.abort(new IndexTableError('closed', 'The server is closing'));
    this.recording.unsubscribe();
  }
}

function appOperations(context: Context): Operation[] {
  const { projections, reactions } = context.app.definition;
  const ofProjections = projections.flatMap((projection) => [
    ...lookupOperations(context, projection),
    ...controlOperations(context, projection),
  ]);
  return [
    ...commandOperations(context),
    ...ofProjections,
    ...reactions.flatMap((reaction) => reactionOperations(context, reaction)),
    ...historyOperations(context),
    dropOperation(context),
    ...erasureOperations(context),
    ...definitionOperations(context),
  ];
}
