import { TableServiceClient } from '@azure/data-tables';

/** A store's tables as the service has them, whatever the store's own list says. */
export async function azureTablesOf(store: string): Promise<string[]> {
  const [prefix, names] = [store.slice(store.lastIndexOf('=') + 1), [] as string[]];
  const tables = TableServiceClient.fromConnectionString(store, { allowInsecureConnection: true }).listTables();
  for await (const { name = '' } of tables) if (name.startsWith(prefix)) names.push(name);
  return names;
}
