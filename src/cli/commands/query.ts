import { findNamed } from '../../schemas/check-options.js';
import type { ExitCode } from '../exit-codes.js';
import { loadConfig } from '../load-config.js';
import type { Terminal } from '../output/terminal.js';
import { whenCaughtUp } from '../query/catch-up.js';
import { chooseLookup } from '../query/choose-lookup.js';
import type { Context, Options } from '../query/lookup.js';
import { withApp } from '../with-app.js';

/** Opens an app of the one projection as a standby, which projects only where no worker does. */
export async function query(
  terminal: Terminal,
  name: string,
  indexOrTotals: string | undefined,
  key: string[],
  options: Options,
): Promise<ExitCode | void> {
  const { definition, services } = await loadConfig(options.config);
  const projection = findNamed('The app', 'projection', definition.projections, name);
  const lookup = chooseLookup(projection, indexOrTotals, key, options);
  const { stale, waitFor, timeout } = options;
  return withApp(
    terminal,
    options,
    (app, signal) => {
      const first: Context['first'] = (ask) =>
        stale ? ask({ timeout, signal }) : whenCaughtUp(terminal, app, { waitFor, timeout, signal }, ask);
      return lookup({ terminal, app, signal, first });
    },
    {
      config: { definition: { aggregates: [], projections: [projection], reactions: [] }, services },
      workers: !stale && 'standby',
    },
  );
}
