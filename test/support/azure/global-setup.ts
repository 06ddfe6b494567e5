import type { TestProject } from 'vitest/node';
import { startAzurite } from './azurite.js';
import { startServiceProxy } from './service-proxy.js';

declare module 'vitest' {
  interface ProvidedContext {
    /** For the tests that put a proxy of their own before it. */
    azuritePort: number;
    azureConnectionString: string;
  }
}

export default async function provideAzure(project: TestProject): Promise<() => Promise<void>> {
  const azurite = await startAzurite();
  const proxy = await startServiceProxy(azurite);
  project.provide('azuritePort', azurite.port);
  project.provide('azureConnectionString', process.env.AZURE_TABLES_CONNECTION_STRING ?? proxy.connectionString);
  return () => proxy.close().then(azurite.stop);
}
