import { IndexTableError } from '../../errors.js';
import type { Store, StoreOptions } from '../store.js';
import { AzureStore } from './azure-store.js';
import { PATIENCE, Plans } from './commits/plans.js';
import { Directory } from './directory.js';
import { accountAt } from './service/account.js';
import { isKind } from './service/failures.js';
import { DEADLINES, Service } from './service/service.js';
import type { AzureTables } from '../azure-target.js';

const TIMES = { ...DEADLINES, ...PATIENCE };

export async function openStore(
  target: string | AzureTables,
  { processId, create = true }: StoreOptions,
  times: Partial<typeof TIMES> = {},
): Promise<Store> {
  const account = await accountAt(target);
  const service = new Service(account, { ...TIMES, ...times });
  const directory = new Directory(service, account);
  await directory.open(create).catch((error: unknown) => {
    throw isKind(error, 'denied', 'other', 'refused') ? new IndexTableError('invalid-setup', error.message) : error;
  });
  const plans = new Plans(service, directory, processId, { ...TIMES, ...times });
  return new AzureStore(service, directory, plans, account.description);
}
