import { z } from 'zod';
import type { Activity } from '../activity.js';
import type { EventStoreClient } from '../log/eventstoredb/client.js';
import {
  aBoolean,
  aFunction,
  anObject,
  anything,
  aText,
  aWholeNumber,
  checkOptions,
  oneOf,
  optionsOf,
} from '../schemas/check-options.js';
import type { AzureTables } from '../store/azure-target.js';
import type { Tuning } from '../tables/projectors.js';
import type { RepairOptions } from '../verify/periodic-repair.js';

/** The MongoDB driver's `Db`, named by its shape so that an app without MongoDB needs none of its types. */
export interface MongoDatabase {
  readonly databaseName: string;
  readonly client: object;
}

export interface AppOptions<Services = unknown> {
  /**
   * For MongoDB, a `mongodb://` or `mongodb+srv://` URL, or a `Db`. For Azure Table Storage, a connection string or
   * `{ url, credential }`. Any other text is a folder for the embedded store. The default is `.indextable`.
   */
  readonly store?: string | MongoDatabase | AzureTables;
  /** An `esdb://` or `kurrentdb://` URL, or a client. Left out, the built-in log lives in the store. */
  readonly log?: string | EventStoreClient;
  /** `false` refuses a store that does not exist yet, as a mistyped name would otherwise become an empty one. */
  readonly create?: boolean;
  /**
   * `false` leaves projections and reactions to other processes. `'standby'` projects while there are none.
   * `'on-demand'` is for a process that is frozen between calls: each query first brings its projection up to date.
   */
  readonly workers?: boolean | 'standby' | 'on-demand';
  /** Handed to every `decide`, and to the handlers of reactions. */
  readonly services?: Services;
  /** The workers' periodic check of indexes against rows. The default is every six hours, without a replay. */
  readonly repair?: Partial<RepairOptions> | false;
  readonly tuning?: Partial<Tuning>;
  /** Hears what the app does, from its start. */
  readonly onActivity?: (activity: Activity) => void;
}

const aTextOrAnObjectWith = (...members: string[]): z.ZodType =>
  aText
    .or(z.custom((value) => typeof value === 'object' && value !== null && members.some((each) => each in value)))
    .optional();

const aSize = aWholeNumber(1).optional();
const expected = optionsOf({
  store: aTextOrAnObjectWith('databaseName', 'url').describe(
    'a URL, a connection string, a folder, a Db or { url, credential }',
  ),
  log: aTextOrAnObjectWith('subscribeToAll').describe('an esdb:// or kurrentdb:// URL, or a client'),
  create: aBoolean.optional(),
  workers: oneOf(true, false, 'standby', 'on-demand').optional(),
  services: anything,
  repair: anObject.or(z.literal(false)).optional().describe('false or an object'),
  tuning: anObject.optional(),
  onActivity: aFunction.optional(),
});
const expectedOfRepair = optionsOf({ every: aSize, replay: aBoolean.optional() });
const expectedOfTuning = optionsOf({ batchEvents: aSize, cacheBytes: aSize, rebuildBytes: aSize });

const aCredential = z.custom((value) => typeof value === 'object' && value !== null).describe('a credential');
const expectedOfAzure = optionsOf({ url: aText, credential: aCredential.optional(), tablePrefix: aText.optional() });

export function checkAppOptions(options: AppOptions): void {
  checkOptions('createApp', options, expected, 'invalid-setup');
  const { store } = options;
  if (typeof store === 'object' && 'url' in store)
    checkOptions('createApp, store', store, expectedOfAzure, 'invalid-setup');
  checkOptions('createApp, repair', options.repair || {}, expectedOfRepair, 'invalid-setup');
  checkOptions('createApp, tuning', options.tuning ?? {}, expectedOfTuning, 'invalid-setup');
}
