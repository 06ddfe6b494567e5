import type { App } from '../../app/app.js';
import type { WaitOptions } from '../../queries/query-types.js';
import type { ExitCode } from '../exit-codes.js';
import type { CommonOptions } from '../options.js';
import type { Terminal } from '../output/terminal.js';

export type Options = CommonOptions &
  Readonly<
    Partial<Record<'ids' | 'count' | 'keys' | 'explain' | 'distinct' | 'totals' | 'get' | 'all' | 'stale', boolean>>
  > &
  Readonly<
    Partial<Record<'id' | 'from' | 'to' | 'prefix' | 'where' | 'top' | 'order' | 'cursor' | 'waitFor', string>>
  > &
  Readonly<Partial<Record<'limit' | 'timeout', number>>>;

export interface Context {
  readonly terminal: Terminal;
  readonly app: App;
  readonly signal: AbortSignal;
  /** Makes the first read, which waits for the projection. */
  readonly first: <Answer>(ask: (wait: WaitOptions) => Promise<Answer>) => Promise<Answer>;
}

/** Made before the app is opened, so that a mistake in the arguments costs no wait. */
export type Lookup = (context: Context) => Promise<ExitCode | void>;
