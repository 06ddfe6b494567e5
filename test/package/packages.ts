import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const checkout = fileURLToPath(new URL('../..', import.meta.url));

/** A user's environment: none of what npm and the test runner have set. */
export const userEnvironment = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(package|lifecycle|command|config_local)|VITEST|NODE_(OPTIONS|PATH)|INDEXTABLE)/i.test(name),
    ),
  ),
  PATH: process.env
    .PATH!.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
  NO_COLOR: '1',
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
};

export async function sh(cwd: string, command: string): Promise<string> {
  const running = promisify(execFile)('bash', ['-ec', command], { cwd, env: userEnvironment });
  return (await running.catch((error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)))).stdout;
}

/** A folder outside the checkout, holding a git repository `indextable` of the working tree. */
export class Workspace {
  readonly root = mkdtempSync(join(tmpdir(), 'indextable-package-'));
  readonly repository = join(this.root, 'indextable');

  async commitWorkingTree(): Promise<void> {
    const files = (await sh(checkout, 'git ls-files -z --cached --others --exclude-standard')).split('\0');
    for (const file of files.filter((each) => each && existsSync(join(checkout, each)))) {
      cpSync(join(checkout, file), join(this.repository, file));
    }
    await sh(
      this.repository,
      'git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm Copy',
    );
  }

  async pack(): Promise<string> {
    symlinkSync(join(checkout, 'node_modules'), join(this.repository, 'node_modules'));
    return join(this.repository, (await sh(this.repository, 'npm pack --silent')).trim().split('\n').at(-1)!);
  }

  emptyProject(name: string): string {
    mkdirSync(join(this.root, name));
    return join(this.root, name);
  }

  remove(): void {
    rmSync(this.root, { recursive: true, force: true });
  }
}
