import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const CACHE = fileURLToPath(new URL('../../.cache', import.meta.url));

/** By program: the conda-forge package that has it, and the folder of the cache that it goes into. */
const PACKAGES = {
  mongod: ['mongodb=8.0', 'mongodb'],
  mongos: ['mongodb=8.0', 'mongodb'],
  mongodump: ['mongo-tools', 'mongo-tools'],
  mongorestore: ['mongo-tools', 'mongo-tools'],
} as const;

type Program = keyof typeof PACKAGES;

/** Whether tests can start servers of their own. Installs nothing. */
export function hasMongodbPrograms(): boolean {
  return locate('mongod') !== undefined;
}

/** From the PATH, or else from conda-forge through `micromamba`. */
export function findMongodbProgram(name: Program): string | undefined {
  const [spec, folder] = PACKAGES[name];
  if (!locate(name, folder) && locate('micromamba')) {
    console.log(`Installing ${spec} from conda-forge into .cache/`);
    const args = ['create', '--yes', '--quiet', '--prefix', join(CACHE, folder), '--override-channels'];
    spawnSync('micromamba', [...args, '-c', 'conda-forge', spec], { stdio: 'inherit' });
  }
  return locate(name, folder);
}

export function mongodbProgram(name: Program): string {
  const path = findMongodbProgram(name);
  if (path === undefined) throw new Error(`Put ${name} or micromamba on the PATH.`);
  return path;
}

function locate(name: string, cached = 'mongodb'): string | undefined {
  const file = process.platform === 'win32' ? `${name}.exe` : name;
  const folders = [...(process.env.PATH ?? '').split(delimiter), join(CACHE, cached, 'bin')];
  return folders.map((folder) => join(folder, file)).find((path) => existsSync(path));
}
