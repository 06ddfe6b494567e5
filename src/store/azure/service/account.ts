import { createHash } from 'node:crypto';
import type { TableClient, TableServiceClientOptions } from '@azure/data-tables';
import { IndexTableError, messageOf, withoutCredentials } from '../../../errors.js';
import { TABLE_PREFIX } from '../../store.js';
import type { AzureTables } from '../../azure-target.js';

const DEFAULT_PREFIX = 'indextable';
const PREFIX = /^[a-z][a-z0-9]{0,23}$/i;
const TABLE_NAME = { longest: 63, hashed: 12 };
const COSMOS_DB = /\.table\.cosmos(db)?\./i;

/** A storage account, and the tables in it that are one store's. */
export interface Account {
  /** Holds no secret. */
  readonly description: string;
  /** The service's own name for a table of the port. */
  nameOf(table: string): string;
  clientFor(table: string): TableClient;
}

export async function accountAt(target: string | AzureTables): Promise<Account> {
  const { TableClient } = await loadClient();
  const { tablePrefix = DEFAULT_PREFIX, ...given } = settingsOf(target);
  if (!PREFIX.test(tablePrefix)) throw invalid('takes a table prefix of up to 24 letters and digits, a letter first');

  const clientFor = (name: string): TableClient => {
    // The client's own retries would make a write meet its own result. Plain HTTP is used only where the URL says so.
    const options: TableServiceClientOptions = { retryOptions: { maxRetries: 0 }, allowInsecureConnection: true };
    if ('connectionString' in given) return TableClient.fromConnectionString(given.connectionString, name, options);
    const { url, credential } = given;
    return credential ? new TableClient(url, name, credential as never, options) : new TableClient(url, name, options);
  };
  const { origin, pathname } = endpointOf(clientFor);
  if (COSMOS_DB.test(origin)) throw invalid('cannot be Cosmos DB for Table, which does not give entities in key order');
  const nameOf = (table: string): string => nameInService(tablePrefix, table);
  return {
    description: `Azure Table Storage at ${origin}${pathname.replace(/\/$/, '')}, tables ${tablePrefix}…`,
    nameOf,
    clientFor: (table) => clientFor(nameOf(table)),
  };
}

/** Only inside a `try` do bundlers put up with a package that is not installed. */
async function loadClient(): Promise<{ TableClient: typeof TableClient }> {
  try {
    return await import('@azure/data-tables');
  } catch (cause) {
    if (!(cause as NodeJS.ErrnoException).code?.endsWith('MODULE_NOT_FOUND')) throw cause;
    throw invalid('needs a package that is not installed. Run: npm install @azure/data-tables');
  }
}

function settingsOf(target: string | AzureTables): AzureTables | { connectionString: string; tablePrefix?: string } {
  if (typeof target !== 'string') return target;
  // Some readers of .env files keep the quotes.
  const text = target.trim().replace(/^(["'])(.*)\1$/, '$2');
  if (/^https?:/i.test(text)) return { url: text };
  return { connectionString: text, tablePrefix: /(?:^|;)\s*TablePrefix=([^;]*)/i.exec(text)?.[1]?.trim() };
}

function endpointOf(clientFor: (name: string) => TableClient): URL {
  try {
    return new URL(clientFor(DEFAULT_PREFIX).url);
  } catch (error) {
    // No cause, as a complaint about a URL carries the URL.
    throw invalid(`has no valid connection string or URL: ${withoutCredentials(messageOf(error))}`);
  }
}

/** The service's names are short, ignore case and have no punctuation. So only the hash tells them apart for sure. */
function nameInService(prefix: string, table: string): string {
  const words = table.slice(TABLE_PREFIX.length).match(/[a-z0-9]+/gi) ?? [];
  const readable = prefix + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('');
  const hash = createHash('sha256').update(`${prefix.toLowerCase()} ${table}`).digest('hex');
  return `${readable.slice(0, TABLE_NAME.longest - TABLE_NAME.hashed - 1)}X${hash.slice(0, TABLE_NAME.hashed)}`;
}

function invalid(problem: string): IndexTableError {
  return new IndexTableError('invalid-setup', `The Azure Table Storage store ${problem}`);
}
