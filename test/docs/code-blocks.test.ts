import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { checkout } from '../package/packages.js';
import { folder, modulesOf, type Module } from './blocks-as-modules.js';
import { pages } from './pages.js';

/** What docs/your-server.md leaves to its reader. */
const session: Module = {
  page: 'session.ts',
  path: join(folder, 'docs/your-server.md/session.ts'),
  source: 'export declare function userOf(request: Request): Promise<string | undefined>;',
};

function errorsIn(modules: readonly Module[]): string[] {
  const byPath = new Map(modules.map((module) => [module.path, module]));
  const { config } = ts.readConfigFile(join(checkout, 'tsconfig.json'), ts.sys.readFile);
  const options: ts.CompilerOptions = {
    ...ts.parseJsonConfigFileContent(config, ts.sys, checkout).options,
    // The recipes are for frameworks that bundle, and so leave out extensions.
    module: ts.ModuleKind.Preserve,
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    allowImportingTsExtensions: true,
    verbatimModuleSyntax: false,
    experimentalDecorators: true,
  };
  const host = Object.assign(ts.createCompilerHost(options), {
    fileExists: (path: string) => byPath.has(path) || ts.sys.fileExists(path),
    readFile: (path: string) => byPath.get(path)?.source ?? ts.sys.readFile(path),
    directoryExists: undefined,
  });
  const paths = [...byPath.keys(), join(folder, 'context.ts'), join(folder, 'frameworks.d.ts')];
  const program = ts.createProgram(paths, options, host);
  const files = paths.map((path) => program.getSourceFile(path)!);
  return [
    ...program.getOptionsDiagnostics(),
    ...files.flatMap((file) => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)]),
  ].map(({ file, start = 0, messageText }) => {
    const line = (file?.getLineAndCharacterOfPosition(start).line ?? 0) + 1;
    const place = file && (byPath.get(file.fileName)?.page ?? file.fileName);
    return `${place}:${line}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`;
  });
}

test('each TypeScript block in the manual compiles', () => {
  const modules = [...pages].flatMap(([page, text]) => modulesOf(page, text));
  expect(modules.map(({ page }) => page)).toEqual(expect.arrayContaining(['README.md', 'docs/reference/http.md']));
  expect(modules.filter(({ path }, at) => modules.findIndex((other) => other.path === path) < at)).toEqual([]);

  // This page shows that a mistake would be found, in a name from the context and in one from a block above.
  const fenced = (code: string) => `\`\`\`ts\n${code}\n\`\`\`\n`;
  const wrong = modulesOf('wrong.md', fenced('const table = app.query(users);') + fenced('table.index.byNothing;'));
  expect(errorsIn([...modules, session, ...wrong])).toEqual([expect.stringMatching(/^wrong\.md:5: .*'byNothing'/)]);
});
