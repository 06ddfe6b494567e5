import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** Runs a program of `programs/`, and fails unless it ends by itself without an error. */
export function runChild(program: string, ...args: string[]) {
  const path = fileURLToPath(new URL(`programs/${program}.ts`, import.meta.url));
  return promisify(execFile)(process.execPath, ['--import', 'tsx', path, ...args], { timeout: 90_000 });
}
