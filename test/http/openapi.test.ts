import { execFile } from 'node:child_process';
import { copyFile, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { defineAggregate, defineApp, defineEvents } from 'indextable';
import openapiTS, { astToString } from 'openapi-typescript';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import shop from '../../examples/shop/indextable.config.js';
import { served } from './served.js';

const node = (...args: string[]) =>
  promisify(execFile)(process.execPath, args).catch((error) => expect.fail(error.stdout + error.stderr));

test('a client generated from the document compiles, and drives the shop', async () => {
  const { url } = await served(shop, { admin: true });
  await mkdir('.cache', { recursive: true });
  const folder = await mkdtemp('.cache/client-');
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(`${folder}/shop-api.ts`, astToString(await openapiTS(new URL(`${url}/openapi.json`))));
  await copyFile('test/http/programs/shop-client.ts', `${folder}/client.ts`);

  const options = '--ignoreConfig --strict --skipLibCheck --module nodenext --target es2023 --lib es2023 --types node';
  await node('node_modules/typescript/bin/tsc', ...options.split(' '), `${folder}/client.ts`);
  const { stdout } = await node(`${folder}/client.js`, url);
  expect(JSON.parse(stdout)).toEqual(['rejected', 'ada@example.com', 'Ada', '2024-05-31T09:30:00.000Z', true, 'users']);
});

test('recursive and shared schemas, and those without JSON Schema, give a sound document', async () => {
  const money = z.object({ cents: z.number() }).meta({ id: 'shop/Money' });
  const tree = z.object({
    price: money,
    get children() {
      return z.array(tree);
    },
  });
  const opaque = { '~standard': { version: 1, vendor: 'own', validate: (value: unknown) => ({ value }) } } as const;
  const idle = { id: () => 'a', decide: () => [] };
  const aggregate = defineAggregate({ name: 'plant', events: defineEvents({ Grown: money }), state: money, on: {} })
    .command('Grow', { input: tree, ...idle })
    .command('Graft', { input: z.object({ tree }), ...idle })
    .command('Guess', { input: opaque, ...idle });
  const { get } = await served(defineApp({ aggregates: [aggregate] }));
  const { body, raw } = await get('/openapi.json');

  const at = (pointer: string) =>
    pointer
      .split('/')
      .slice(1)
      .reduce((part, name) => part?.[name], body);
  for (const [, pointer] of raw.matchAll(/"\$ref":"(.*?)"/g)) expect(at(pointer!), pointer).toBeDefined();
  const { GrowInput, GraftInput, GuessInput } = body.components.schemas;
  expect(at(GrowInput.properties.children.items.$ref)).toBe(GrowInput);
  expect(at(at(GraftInput.properties.tree.$ref).properties.price.$ref).required).toEqual(['cents']);
  expect(GuessInput).toEqual({});
  expect(astToString(await openapiTS(body))).toContain('cents: number');
});
