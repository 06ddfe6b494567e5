import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { createJiti } from 'jiti';
import { IndexTableError, messageOf } from '../errors.js';
import * as indextable from '../index.js';
import { isRecord } from '../values/plain-data.js';
import { withOwnCompiler } from './compile-config.js';

export interface Config {
  readonly definition: indextable.AppDefinition;
  /** Handed to every `decide`. */
  readonly services: unknown;
}

/** Runs a TypeScript or JavaScript config file, with no build step. */
export async function loadConfig(file: string): Promise<Config> {
  const path = resolve(file);
  if (!existsSync(path)) {
    const next = 'Run "indextable init" to write one, or name yours with --config';
    throw new IndexTableError('invalid-setup', `There is no config at ${path}. ${next}`);
  }
  const exported = await importConfig(path).catch((cause: unknown) => {
    if (cause instanceof IndexTableError) throw cause;
    const reason = messageOf(cause).split('\nRequire stack:')[0];
    throw new IndexTableError('invalid-setup', `${file} could not be loaded: ${reason}`, { cause });
  });
  const app = exported.default;
  if (!isRecord(app) || !('projections' in app || 'aggregates' in app)) {
    throw new IndexTableError('invalid-setup', `${file} must have "export default defineApp({ … })"`);
  }
  return { definition: indextable.defineApp(app), services: exported.services };
}

/** The config gets the copy of indextable that will run it. A project without Zod gets indextable's. */
async function importConfig(path: string): Promise<{ default?: unknown; services?: unknown }> {
  const lent = isInstalled('zod', path) ? {} : { zod: await import('zod') };
  return createJiti(path, {
    virtualModules: { indextable, ...lent },
    tsconfigPaths: true,
    ...(isInstalled('typescript', path) && withOwnCompiler(path)),
  }).import(path);
}

export function isInstalled(name: string, from: string): boolean {
  return createJiti(from).esmResolve(name, { try: true }) !== undefined;
}
