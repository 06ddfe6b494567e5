import { execFileSync } from 'node:child_process';

/** The routes serve the console as it was last built. */
export default function buildConsole(): void {
  execFileSync(process.execPath, ['scripts/build-console.js']);
}
