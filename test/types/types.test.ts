import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { beforeAll, expect, test } from 'vitest';

// The files beside this one are compiled, and never run.

const [MISTAKES, WRONG_PATHS] = ['likely-mistakes.ts', 'wrong-paths.ts'];
let errors: { file: string; text: string }[];

beforeAll(() => {
  const path = fileURLToPath(new URL('tsconfig.json', import.meta.url));
  const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: () => expect.fail(`Cannot read ${path}`) };
  const { fileNames, options } = ts.getParsedCommandLineOfConfigFile(path, {}, host)!;
  const program = ts.createProgram(fileNames, options);
  errors = fileNames
    .flatMap((name) => [...ts.getPreEmitDiagnostics(program, program.getSourceFile(name))])
    .map(({ file, start = 0, messageText }) => ({
      file: `${file?.fileName}:${(file?.getLineAndCharacterOfPosition(start).line ?? 0) + 1}`,
      text: ts.flattenDiagnosticMessageText(messageText, '\n'),
    }));
});

test('the API has the types that a definition implies, and refuses what does not fit them', () => {
  expect(errors.filter(({ file }) => !file.includes(MISTAKES) && !file.includes(WRONG_PATHS))).toEqual([]);
});

test('each of the five likeliest mistakes gives one error, of one short line that names it', () => {
  const texts = errors.filter(({ file }) => file.includes(MISTAKES)).map(({ text }) => text);
  expect(texts).toEqual([
    expect.stringMatching(/^Type '"custmer"' is not assignable .* Did you mean '"customer"'\?$/),
    expect.stringMatching(/^Object literal may only specify known properties, and 'Payed' does not exist .*$/),
    "Type 'string' is not assignable to type 'number'.",
    "Argument of type 'number' is not assignable to parameter of type 'string | readonly [] | readonly [string]'.",
    `Property 'total' does not exist on type '{ customer: string; placedAt: Date; status: "open" | "paid"; }'.`,
  ]);
  for (const text of texts) expect(text.length).toBeLessThan(420);
});

test('a wrong path, operator or option gives one short error that names it', () => {
  const texts = errors.filter(({ file }) => file.includes(WRONG_PATHS)).map(({ text }) => text);
  const names = [
    'lines.selerId',
    'above',
    'below',
    'lines.sellerId',
    'summ',
    'custmerId',
    'nmae',
    'address.zap',
    'over',
  ];
  expect(texts).toEqual(names.map((name) => expect.stringContaining(name)));
  for (const text of texts) expect(text.length).toBeLessThan(420);
});
