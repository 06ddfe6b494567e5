import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const CACHE = fileURLToPath(new URL('../../.cache/mongodb', import.meta.url));

/** Whether tests can start servers of their own. Installs nothing. */
export function hasMongodbPrograms(): boolean {
  return locate('mongod') !== undefined;
}

/** From the PATH, or else from conda-forge through `micromamba`. */
export function findMongodbProgram(name: 'mongod' | 'mongos'): string | undefined {
  if (!locate(name) && locate('micromamba')) {
    console.log('Installing MongoDB 8.0 from conda-forge into .cache/');
    const args = ['create', '--yes', '--quiet', '--prefix', CACHE, '--override-channels', '-c', 'conda-forge'];
    spawnSync('micromamba', [...args, 'mongodb=8.0'], { stdio: 'inherit' });
  }
  return locate(name);
}

export function mongodbProgram(name: 'mongod' | 'mongos'): string {
  const path = findMongodbProgram(name);
  if (path === undefined) throw new Error(`Put ${name} or micromamba on the PATH.`);
  return path;
}

function locate(name: string): string | undefined {
  const file = process.platform === 'win32' ? `${name}.exe` : name;
  const folders = [...(process.env.PATH ?? '').split(delimiter), join(CACHE, 'bin')];
  return folders.map((folder) => join(folder, file)).find((path) => existsSync(path));
}
