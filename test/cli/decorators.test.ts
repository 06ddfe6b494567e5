import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { embedded } from '../support/stores.js';
import { runCli } from './cli.js';

/** The config names its projection after what the decorator was told. */
const SOURCES = {
  legacy: `
    const Prop = () => (target: object, name: string) => void (seen = name + Reflect.getMetadata('design:type', target, name).name);
    export let seen = '';
    class Thing { @Prop() value!: number; }`,
  standard: `
    export let seen = '';
    const prop = (_: unknown, { name, kind }: ClassAccessorDecoratorContext) => void (seen = String(name) + kind);
    class Thing {
      @prop accessor value!: number;
    }`,
};

test.for([
  ['legacy', { experimentalDecorators: true, emitDecoratorMetadata: true }, 'valueNumber'],
  ['standard', { target: 'esnext' }, 'valueaccessor'],
] as const)(
  "a config loads with %s decorators, as the project's tsconfig.json has them",
  async ([kind, compilerOptions, name]) => {
    const project = embedded.fresh();
    mkdirSync(join(project, 'node_modules'));
    symlinkSync(resolve('node_modules/typescript'), join(project, 'node_modules/typescript'));
    const files = {
      'base.json': JSON.stringify({ compilerOptions }),
      'tsconfig.json': '{ "extends": "./base.json", /* with a comment */ }',
      'thing.ts': SOURCES[kind],
      'indextable.config.ts': `
      import { defineApp, defineEvents, defineProjection } from 'indextable';
      import { z } from 'zod';
      import { seen } from './thing';
      const [row, on] = [z.object({}), { Put: () => ({}) }];
      const events = defineEvents({ Put: row });
      export default defineApp({ projections: [defineProjection({ name: seen, version: 1, events, category: 'a', row, on })] });`,
    };
    for (const [file, text] of Object.entries(files)) writeFileSync(join(project, file), text);
    const { exitCode, stdout, stderr } = await runCli([
      'rebuild',
      '--config',
      join(project, 'indextable.config.ts'),
      '--store',
      embedded.fresh(),
    ]);
    expect([exitCode, stdout + stderr]).toEqual([0, expect.stringContaining(name)]);
  },
);
