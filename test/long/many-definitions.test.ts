import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, test } from 'vitest';

const path = (name: string) => fileURLToPath(new URL(`../types/${name}`, import.meta.url));

test('twenty projections with joins, computed fields and totals cost the compiler a bounded amount of work', () => {
  const source = readFileSync(path('marketplace.ts'), 'utf8');
  const one = source.slice(source.indexOf('export const orders'), source.indexOf('defineAggregate({'));
  const copies = Array.from(
    { length: 20 },
    (_, at) =>
      one
        .replace('const orders', `const orders${at}`)
        .replace('row: Order', `row: Order.extend({ n${at}: z.number().optional() })`) +
      `await app.query(orders${at}).totals.revenue.get(['a', 'b']);\nawait app.query(orders${at}).index.byCity.list('a', { where: { n${at}: 1 } });\n`,
  );
  const text = `${source}\nconst app = await createApp(defineApp({}));\n${copies.join('\n')}`;
  const system = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: () => expect.fail('Cannot read the config') };
  const { options } = ts.getParsedCommandLineOfConfigFile(path('tsconfig.json'), {}, system)!;
  const host = ts.createCompilerHost(options);
  host.readFile = (name) => (name === path('marketplace.ts') ? text : ts.sys.readFile(name));

  const startedAt = performance.now();
  const program = ts.createProgram([path('marketplace.ts')], options, host);
  const errors = ts.getPreEmitDiagnostics(program, program.getSourceFile(path('marketplace.ts')));
  console.log(`${Math.round(performance.now() - startedAt)} ms, ${program.getInstantiationCount()} instantiations`);
  expect(errors.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'))).toEqual([]);
  expect(program.getInstantiationCount()).toBeLessThan(500_000);
});
