import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { patched } from '../package/follow-page.js';
import { FENCED } from './pages.js';

export const folder = fileURLToPath(new URL('.', import.meta.url));
const CONTEXT = join(folder, 'context.ts');
const CONTEXT_NAMES = statementsOf(readFileSync(CONTEXT, 'utf8'))
  .filter((statement) => statement.getFirstToken()?.kind === ts.SyntaxKind.ExportKeyword)
  .flatMap(namesOf);

export interface Module {
  readonly page: string;
  /** No such file exists. */
  readonly path: string;
  /** Its lines have the numbers that they have on the page, until a `diff` block changes it. */
  source: string;
}

/**
 * A block with `file=` is a whole file, and imports what it needs. Any other is a fragment: it may use what the
 * fragments above it have declared, as a reader would, and beyond that what context.ts exports.
 */
export function modulesOf(page: string, text: string): Module[] {
  const importOf = new Map(CONTEXT_NAMES.map((name) => [name, `import { ${name} } from ${JSON.stringify(CONTEXT)};`]));
  const modules: Module[] = [];
  for (const { groups, index } of text.matchAll(FENCED)) {
    const { info, code } = groups as { info: string; code: string };
    const line = text.slice(0, index).split('\n').length;
    const file = /\bfile=(\S+)/.exec(info)?.[1];
    const path = join(folder, page, file ?? `line-${line}.ts`);
    const earlier = modules.find((module) => module.path === path);
    if (earlier && info.startsWith('diff')) earlier.source = patched(earlier.source, code);
    if (!/^([cm]?tsx?|typescript)\b/i.test(info)) continue;
    const lines = ['\n'.repeat(line) + code];
    if (!file) {
      const own = statementsOf(code).flatMap(namesOf);
      lines.push(...[...importOf].filter(([name]) => !own.includes(name)).map(([, statement]) => statement));
      // Under another name, as the block may export it too.
      lines.push(`export { ${own.map((name) => `${name} as $${name}`).join(', ')} };`);
      for (const name of own) importOf.set(name, `import { $${name} as ${name} } from ${JSON.stringify(path)};`);
    }
    modules.push({ page, path, source: lines.join('\n') });
  }
  return modules;
}

function statementsOf(code: string): readonly ts.Statement[] {
  return ts.createSourceFile('block.ts', code, ts.ScriptTarget.Latest, true).statements;
}

/** The names that a statement, or a part of one, declares, imports or exports. */
function namesOf(node: ts.Node | undefined): string[] {
  if (!node) return [];
  if (ts.isIdentifier(node)) return [node.text];
  if (ts.isVariableStatement(node)) return node.declarationList.declarations.flatMap(namesOf);
  if (ts.isImportDeclaration(node)) return [node.importClause, node.importClause?.namedBindings].flatMap(namesOf);
  if (ts.isExportDeclaration(node)) return namesOf(node.exportClause);
  const { name, elements } = node as { name?: ts.Node; elements?: readonly ts.Node[] };
  return elements?.flatMap(namesOf) ?? namesOf(name);
}
