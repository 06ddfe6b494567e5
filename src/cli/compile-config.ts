import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { createJiti, type JitiOptions } from 'jiti';
import type * as TypeScript from 'typescript';

/** What a decorator means depends on the project's tsconfig.json, which only TypeScript itself follows. */
const DECORATOR = /(^|[\s(,])@[A-Za-z_$][\w$.]*\s*[(\n]|^\s*@[A-Za-z_$]/m;

/** Has the project's own TypeScript compile each file that has a decorator. The loader does the rest, as for any file. */
export function withOwnCompiler(config: string): JitiOptions {
  const plain = createJiti(config);
  const transform: JitiOptions['transform'] = (options) => {
    const { ts, source, filename = config } = options;
    const code = ts && DECORATOR.test(source) ? compile(source, filename) : source;
    return { code: plain.transform({ ...options, source: code }) };
  };
  // Only the second step is cached, as the first depends on tsconfig.json too.
  return { transform, fsCache: false };
}

function compile(source: string, fileName: string): string {
  const ts = createRequire(fileName)('typescript') as typeof TypeScript;
  const path = ts.findConfigFile(dirname(fileName), (each) => ts.sys.fileExists(each));
  const host = { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic: () => undefined };
  const own = path ? ts.getParsedCommandLineOfConfigFile(path, {}, host)?.options : {};
  const target = Math.min(own?.target ?? ts.ScriptTarget.ES2022, ts.ScriptTarget.ES2022);
  const compilerOptions = { ...own, target, module: ts.ModuleKind.Preserve, sourceMap: false };
  return ts.transpileModule(source, { fileName, compilerOptions }).outputText;
}
