import type { Activity } from '../activity.js';
import { RECHECK_UPTIME_MS } from '../async/recheck.js';
import {
  aBoolean,
  aFunction,
  anObject,
  anything,
  aWholeNumber,
  checkOptions,
  expectation,
  oneOf,
  optional,
} from '../data/check-options.js';
import { isRecord } from '../data/plain-data.js';
import type { EventStoreClient } from '../log/eventstoredb/client.js';
import type { RepairOptions } from '../maintenance/caretaker.js';
import type { Tuning } from '../workers/runtime.js';

/** The MongoDB driver's `Db`, named by its shape so that an app without MongoDB needs none of its types. */
export interface MongoDatabase {
  readonly databaseName: string;
  readonly client: object;
}

export interface AppOptions<Services = unknown> {
  /** A `mongodb://` or `mongodb+srv://` URL, a `Db`, or a folder for the embedded store. The default is `.indextable`. */
  readonly store?: string | MongoDatabase;
  /** An `esdb://` or `kurrentdb://` URL, or a client. Left out, the built-in log lives in the store. */
  readonly log?: string | EventStoreClient;
  /** `false` refuses a store that does not exist yet, as a mistyped name would otherwise become an empty one. */
  readonly create?: boolean;
  /** `false` leaves projecting to other processes; `'standby'` does so only while there are any. */
  readonly workers?: boolean | 'standby';
  /** Handed to every `decide`. */
  readonly services?: Services;
  /** The workers' periodic check of indexes against rows. The default is every six hours, without a replay. */
  readonly repair?: Partial<RepairOptions> | false;
  readonly tuning?: Partial<Tuning>;
  /** Hears what the app does, from its start. */
  readonly onActivity?: (activity: Activity) => void;
}

const MiB = 1024 * 1024;

export const DEFAULT_TUNING: Tuning = { batchEvents: 200_000, cacheBytes: 128 * MiB, rebuildBytes: 128 * MiB };
export const DEFAULT_REPAIR: RepairOptions = { every: 6 * 3_600_000, replay: false };

const textOrObjectWith = (member: string) => (value: unknown) =>
  typeof value === 'string' ? value !== '' : typeof value === 'object' && value !== null && member in value;

export function checkAppOptions(options: AppOptions): void {
  const aSize = optional(aWholeNumber(1));
  const expected = {
    store: optional(expectation('a MongoDB URL, a Db or a folder', textOrObjectWith('databaseName'))),
    log: optional(expectation('an esdb:// or kurrentdb:// URL, or a client', textOrObjectWith('subscribeToAll'))),
    create: optional(aBoolean),
    workers: optional(oneOf(true, false, 'standby')),
    services: anything,
    repair: optional(expectation('false or an object', (value) => value === false || isRecord(value))),
    tuning: optional(anObject),
    onActivity: optional(aFunction),
  };
  checkOptions('createApp', options, expected, 'invalid-setup');
  checkOptions(
    'createApp, repair',
    options.repair || {},
    { every: aSize, replay: optional(aBoolean) },
    'invalid-setup',
  );
  const sizes = { batchEvents: aSize, cacheBytes: aSize, rebuildBytes: aSize };
  checkOptions('createApp, tuning', options.tuning ?? {}, sizes, 'invalid-setup');
}

/** How long after its start a worker checks once more that unchanged code still gives the same rows and keys. */
export function recheckAfterMsOf({ repair }: AppOptions): number {
  return repair === false ? Infinity : Math.min(RECHECK_UPTIME_MS, repair?.every ?? Infinity);
}

/** An option that is given as `undefined` takes its default too. */
export function withDefaults<Options extends object>(defaults: Options, given: Partial<Options> = {}): Options {
  return { ...defaults, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) };
}
