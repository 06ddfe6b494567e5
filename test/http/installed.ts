import { spawnSync } from 'node:child_process';

/** The path of a program that some tests need. Without it they are skipped, except in CI. */
export function installed(setting: string, ...names: string[]): string | undefined {
  const onPath = (name: string) => spawnSync('which', [name], { encoding: 'utf8' }).stdout?.trim();
  const path = process.env[setting] || names.map(onPath).find(Boolean);
  if (path) return path;
  const message = `${names[0]} is not on the PATH, and ${setting} is not set`;
  if (process.env.CI === 'true') throw new Error(message);
  console.warn(`${message}: the tests that need it are skipped.`);
}
