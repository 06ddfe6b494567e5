import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { freePort } from '../support/free-port.js';
import { checkout, sh, userEnvironment } from './packages.js';

export interface Block {
  readonly language: string;
  readonly file?: string;
  readonly text: string;
}

export function blocksOf(page: string): Block[] {
  const blocks = readFileSync(join(checkout, page), 'utf8').matchAll(/^```(\w*)(?: file=(\S+))?\n(.*?)^```$/gms);
  return [...blocks].map(([, language, file, text]) => ({ language: language!, file, text: text! }));
}

export function typeCheck(project: string, options: string): Promise<string> {
  const modules = join(checkout, 'node_modules');
  return sh(
    project,
    `${modules}/.bin/tsc --noEmit --strict --target es2023 --typeRoots ${modules}/@types --types node ${options}`,
  );
}

/** Does what a reader would: saves each file, runs each command, and compares its output with the text after it. */
export async function followPage(blocks: readonly Block[], project: string): Promise<void> {
  const port = await freePort();
  let output = '';
  for (const { language, file, text } of blocks) {
    const path = join(project, file ?? '');
    if (language === 'ts') writeFileSync(path, text);
    else if (language === 'diff') writeFileSync(path, patched(readFileSync(path, 'utf8'), text));
    else if (language === 'sh') output = await run(project, text.replaceAll(':3000', `:${port}`), port);
    else if (language === 'text') expect(output).toMatch(patternOf(text));
    else throw new Error(`No test runs a block of "${language}"`);
  }
  await typeCheck(project, '--module nodenext *.ts');
}

function run(project: string, script: string, port: number): Promise<string> {
  const [, background, rest] = /^(.*) &\n([^]*)/.exec(script) ?? [];
  if (!background) return sh(project, script);
  const env = { ...userEnvironment, INDEXTABLE_PORT: String(port) };
  const server = spawn('bash', ['-c', background], { cwd: project, env, detached: true, stdio: 'ignore' });
  onTestFinished(() => void process.kill(-server.pid!, 'SIGKILL'));
  return sh(project, rest!);
}

export function patched(before: string, diff: string): string {
  const side = (without: string) =>
    diff
      .split('\n')
      .filter((line) => line[0] !== without)
      .map((line) => line.slice(1))
      .join('\n');
  expect(before).toContain(side('+'));
  return before.replace(side('+'), side('-'));
}

/** An ellipsis stands for anything. */
function patternOf(text: string): RegExp {
  const literals = text
    .trim()
    .split(/\s*…\s*/)
    .map((part) => part.replace(/[^\w\s]/g, '\\$&'));
  return new RegExp(`^${literals.join('[^]*')}\\s*$`);
}
