import { createHash } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const FOLDER = fileURLToPath(new URL('../../.cache/programs/', import.meta.url));

/** Compiles a program into one file. For one that is started often: `tsx` would triple the cost of each start. */
export function bundleProgram(entry: URL): string {
  const { outputFiles } = buildSync({
    entryPoints: [fileURLToPath(entry)],
    ...{ bundle: true, packages: 'external', platform: 'node', format: 'esm', write: false },
  });
  const { contents } = outputFiles[0]!;
  const path = `${FOLDER}${createHash('sha256').update(contents).digest('hex')}.mjs`;
  mkdirSync(FOLDER, { recursive: true });
  // Another test may be starting the same program.
  writeFileSync(`${path}.${process.pid}`, contents);
  renameSync(`${path}.${process.pid}`, path);
  return path;
}
