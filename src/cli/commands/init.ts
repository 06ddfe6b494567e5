import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { IndexTableError } from '../../errors.js';
import { isInstalled } from '../load-config.js';
import { DEFAULT_CONFIG, type CommonOptions } from '../options.js';
import type { Terminal } from '../output/terminal.js';
import { STARTER_CONFIG } from './starter-config.js';

/** Not `npm install indextable`: this project has no package of that name on npm, so anyone else might. */
const HOW_TO_INSTALL = 'See "Your own app" in the README of indextable.';

export async function init(terminal: Terminal, { config }: CommonOptions): Promise<void> {
  const path = resolve(config);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, STARTER_CONFIG, { flag: 'wx' }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EEXIST') throw error;
    throw new IndexTableError('invalid-input', `${config} exists, and was left as it is. Name another with --config`);
  });

  const missing = ['indextable', 'zod'].filter((name) => !isInstalled(name, path));
  const rest = config === DEFAULT_CONFIG ? '' : ` --config ${JSON.stringify(config)}`;
  await terminal.show({ config: path, missing }, () => [
    `Wrote ${config}. Try it:`,
    '',
    `  npx indextable dispatch RegisterUser '{"userId":"u1","email":"ada@example.com","name":"Ada","city":"London"}'${rest}`,
    `  npx indextable query users byCity London${rest}`,
    `  npx indextable serve${rest}`,
    '',
    'Data goes in the folder .indextable (keep it out of version control), or to MongoDB with --store mongodb://…',
    ...(missing.length > 0
      ? [`Your editor and your own code also need ${missing.join(' and ')}. ${HOW_TO_INSTALL}`]
      : []),
  ]);
}
