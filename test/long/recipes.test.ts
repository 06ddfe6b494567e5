import { spawn } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { blocksOf } from '../package/follow-page.js';
import { sh, userEnvironment, Workspace } from '../package/packages.js';
import { freePort } from '../support/free-port.js';
import { eventually } from '../support/outcomes.js';
import { mongodb } from '../support/stores.js';

const [workspace, blocks] = [new Workspace(), blocksOf('docs/your-server.md')];
const SECRET = 'a secret of the test';
const signIn = (user: string) => `session=${user}.${createHmac('sha256', SECRET).update(user).digest('hex')}`;
/** What the page leaves to its reader. */
const SESSION = `
  import { createHmac } from 'node:crypto';
  export async function userOf(request: Request): Promise<string | undefined> {
    const [, user = '', signature] = /session=(\\w+)\\.(\\w+)/.exec(request.headers.get('cookie') ?? '') ?? [];
    return createHmac('sha256', '${SECRET}').update(user).digest('hex') === signature ? user : undefined;
  }`;

let tarball: string;
beforeAll(async () => {
  await workspace.commitWorkingTree();
  tarball = await workspace.pack();
}, 600_000);
afterAll(() => workspace.remove());

function write(project: string, files: Record<string, string>): void {
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(project, file)), { recursive: true });
    writeFileSync(join(project, file), text);
  }
}

async function projectWith(name: string, type: string, packages: string, files: readonly string[] = []) {
  const project = workspace.emptyProject(name);
  const wanted = blocks.filter(({ file = '' }) => ['indextable.config.ts', 'authorize.ts', ...files].includes(file));
  write(project, { 'session.ts': SESSION, ...Object.fromEntries(wanted.map(({ file, text }) => [file, text])) });
  await sh(project, `npm init --yes && npm pkg set type=${type} && npm install ${tarball} zod ${packages}`);
  return project;
}

async function start(project: string, command: string): Promise<string> {
  const port = await freePort();
  const env = { ...userEnvironment, PORT: `${port}`, INDEXTABLE_STORE: mongodb.fresh(), NEXT_TELEMETRY_DISABLED: '1' };
  const server = spawn('bash', ['-c', command], {
    cwd: project,
    env,
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  onTestFinished(() => void process.kill(-server.pid!, 'SIGKILL'));
  const url = `http://127.0.0.1:${port}/api`;
  await eventually(async () => expect((await fetch(`${url}/health/live`)).status).toBe(200));
  return url;
}

async function expectUsersKeptApart(url: string): Promise<void> {
  const as = (cookie: string) => async (path: string, body?: object) => {
    const headers = { cookie, 'content-type': 'application/json', 'idempotency-key': path };
    const response = await fetch(
      url + path,
      body ? { method: 'POST', headers, body: JSON.stringify(body) } : { headers: { cookie } },
    );
    return { status: response.status, ...(await response.json()) };
  };
  const [ada, bob, forger] = [as(signIn('ada')), as(signIn('bob')), as('session=ada.0')];
  const listOf = (user: string) => `/projections/orders/indexes/byCustomer?key=${user}&waitFor=latest&timeout=60000`;
  expect(await ada('/commands/PlaceOrder', { id: 'a1', customerId: 'ada', total: 1 })).toMatchObject({
    stream: 'order-a1',
  });
  expect(await bob('/commands/PlaceOrder', { id: 'b1', customerId: 'bob', total: 2 })).toMatchObject({
    stream: 'order-b1',
  });

  const refused = [
    forger(listOf('ada')),
    bob(listOf('ada')),
    bob('/projections/orders/indexes/byCustomer'),
    bob('/projections/orders/rows/a1'),
    bob('/events', {}),
    bob('/erase', { streams: ['order-a1'] }),
    bob('/commands/PlaceOrder', { id: 'a2', customerId: 'ada', total: 1 }),
    bob('/commands/CancelOrder', { id: 'a1', customerId: 'ada' }),
  ];
  for (const reply of await Promise.all(refused)) expect(reply).toMatchObject({ status: 403 });
  expect(await bob('/commands/CancelOrder', { id: 'a1', customerId: 'bob' })).toMatchObject({ status: 422 });
  expect((await ada(listOf('ada'))).items).toEqual([{ id: 'a1', row: { customerId: 'ada', total: 1 } }]);

  const live = await fetch(`${url}/projections/orders/indexes/byCustomer/watch?key=ada`, {
    headers: { cookie: signIn('ada') },
  });
  expect(await ada('/commands/CancelOrder', { id: 'a1', customerId: 'ada' })).toMatchObject({ status: 200 });
  let heard = '';
  for await (const text of live.body!.pipeThrough(new TextDecoderStream()))
    if ((heard += text).includes('"items":[]')) break;
  expect(heard).toMatch(/"a1".*"items":\[\]/s);
  expect((await bob(listOf('bob'))).items).toMatchObject([{ id: 'b1' }]);
}

describe.skipIf(!mongodb.available)('on the packed package, two users are kept apart', () => {
  test('in Express', async () => {
    const project = await projectWith('express', 'module', 'express @hono/node-server tsx', ['server.ts']);
    await expectUsersKeptApart(await start(project, 'npx tsx server.ts'));
  });

  test('in NestJS', async () => {
    const nest = ['common', 'core', 'platform-express'].map((name) => `@nestjs/${name}@11`).join(' ');
    const packages = `${nest} @hono/node-server typescript@5 @types/node@20`;
    const project = await projectWith('nest', 'commonjs', packages, ['shop.module.ts']);
    const decorators = { experimentalDecorators: true, emitDecoratorMetadata: true };
    const compilerOptions = {
      ...decorators,
      module: 'nodenext',
      target: 'es2023',
      strict: true,
      skipLibCheck: true,
      outDir: 'out',
    };
    write(project, {
      'tsconfig.json': JSON.stringify({ compilerOptions }),
      'main.ts': `
        import { NestFactory } from '@nestjs/core';
        import { ShopModule } from './shop.module';
        NestFactory.create(ShopModule, { rawBody: true }).then((nest) => nest.listen(process.env.PORT!, '127.0.0.1'));`,
    });
    await sh(project, 'npx tsc');
    await expectUsersKeptApart(await start(project, 'node out/main.js'));
  });

  test('in Next.js', async () => {
    const packages = 'next react react-dom typescript@5 @types/node@20 @types/react';
    const project = await projectWith('next', 'module', packages, ['handle.ts', 'app/api/[...path]/route.ts']);
    await sh(project, 'NEXT_TELEMETRY_DISABLED=1 npx next build');
    await expectUsersKeptApart(await start(project, 'npx next start --hostname 127.0.0.1'));
  });

  test("in a bundled function, which holds no other adapter's driver", async () => {
    const project = await projectWith('function', 'module', 'esbuild @hono/node-server', ['handle.ts', 'function.ts']);
    const bundle = blocks.find(({ text }) => text.startsWith('npx esbuild'))!.text.trim();
    write(project, {
      'host.js': `
        const { getRequestListener } = require('@hono/node-server');
        const adapter = getRequestListener(require('./function.cjs').default.fetch);
        require('node:http').createServer(adapter).listen(process.env.PORT, '127.0.0.1');`,
    });
    await sh(
      project,
      `${bundle} --metafile=meta.json && npx esbuild host.js --bundle --platform=node --external:./function.cjs --outfile=out/host.cjs`,
    );
    const inputs = Object.keys(JSON.parse(readFileSync(join(project, 'meta.json'), 'utf8')).inputs).join();
    const names = ['mongodb', 'lmdb', '@eventstore', '@grpc', '@azure', 'fastify'];
    expect(names.filter((name) => inputs.includes(`node_modules/${name}/`))).toEqual(['mongodb']);

    const away = workspace.emptyProject('away');
    cpSync(join(project, 'out'), away, { recursive: true });
    await expectUsersKeptApart(await start(away, 'node host.cjs'));
    const coldStart = `require('./function.cjs').default.fetch(new Request('http://x/api/health/live')).then(() => (console.log(Math.round(performance.now())), process.exit()))`;
    const ms = await sh(
      away,
      `export INDEXTABLE_STORE='${mongodb.fresh()}'; for _ in 1 2 3 4; do node -e "${coldStart}"; done`,
    );
    console.log(
      `${readFileSync(join(away, 'function.cjs')).length} bytes, and ms to the first answer: ${ms.split('\n').join(' ')}`,
    );
  });
});

describe('with the tools that people have', () => {
  test('Jest loads it as it comes', async () => {
    const project = await projectWith('jest', 'commonjs', 'jest@30');
    const spec = (store: string) => `
      const { createApp, defineAggregate, defineApp, defineEvents, defineProjection, IndexTableError } = require('indextable');
      const { createHandler } = require('indextable/fetch');
      const { serve } = require('indextable/http');
      const { createTestApp } = require('indextable/testing');
      const { z } = require('zod');
      const Note = z.object({ tags: z.array(z.string()), at: z.coerce.date() });
      const [events, on] = [defineEvents({ Noted: Note }), { Noted: (_, { data }) => data }];
      const note = defineAggregate({ name: 'note', events, state: Note, on })
        .command('Note', { input: Note, id: () => 'n', decide: (_, data) => [{ type: 'Noted', data }] });
      const notes = defineProjection({ name: 'notes', version: 1, events, category: 'note', row: Note, on, indexes: { byTag: { key: 'tags', sort: 'at' } } });
      const config = defineApp({ aggregates: [note], projections: [notes] });
      test.each([() => createTestApp(config), () => createApp(config, { store: '${store}' })])('works', async (open) => {
        const [app, row] = [await open(), { tags: ['a'], at: new Date(5) }];
        await app.dispatch('Note', row);
        expect((await app.query(notes).index.byTag.list('a', { waitFor: 'latest' })).items).toEqual([{ id: 'n', row }]);
        await expect(app.dispatch('Note', {})).rejects.toBeInstanceOf(IndexTableError);
        const post = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(row) };
        expect((await createHandler(app, { authorize: () => true })(new Request('http://x/commands/Note', post))).status).toBe(200);
        const server = await serve(app, { port: 0 });
        expect((await fetch(server.url)).status).toBe(200);
        await server.close();
        await app.close();
      }, 60000);`;
    write(project, { 'notes.test.js': spec(mongodb.available ? mongodb.fresh() : 'store') });
    expect(await sh(project, 'npx jest 2>&1')).toContain('2 passed');
  });

  test.skipIf(!mongodb.available)(
    'a bundle serves the console away from node_modules, and says what it lacks',
    async () => {
      const project = await projectWith('bundled', 'module', 'esbuild');
      write(project, {
        'main.js': `
        import { createApp, defineApp } from 'indextable';
        import { serve } from 'indextable/http';
        async function main() {
          const app = await createApp(defineApp({}), { store: process.argv[2] });
          const server = await serve(app, { port: 0 });
          for (const path of ['/', '/console/main.js']) console.log((await fetch(server.url + path)).status);
          await server.close();
          await app.close();
          await createApp(defineApp({})).catch(({ message }) => console.log(message));
        }
        main();`,
      });
      const away = workspace.emptyProject('bundled-away');
      const banner = /`(--banner:js=.*)`/.exec(readFileSync('docs/your-server.md', 'utf8'))![1];
      for (const [file, options] of Object.entries({ 'main.cjs': '', 'main.mjs': `--format=esm ${banner}` })) {
        await sh(project, `npx esbuild main.js --bundle --platform=node ${options} --outfile=${join(away, file)}`);
        expect(await sh(away, `node ${file} '${mongodb.fresh()}'`)).toMatch(/^200\n200\n.*lmdb.*must stay external/);
      }
    },
  );

  test.skipIf(!mongodb.available)(
    'a Db of Mongoose 8 is refused with what to do, and one of Mongoose 9 works',
    async () => {
      const project = await projectWith('mongoose', 'module', 'old@npm:mongoose@8 mongoose@9');
      write(project, {
        'main.js': `
        import { createApp, defineApp } from 'indextable';
        for (const name of ['old', 'mongoose']) {
          const connection = await (await import(name)).default.createConnection(process.argv[2]).asPromise();
          const opening = createApp(defineApp({}), { store: connection.db });
          console.log(await opening.then((app) => app.close().then(() => 'works'), ({ message }) => message));
          await connection.close();
        }`,
      });
      expect(await sh(project, `node main.js '${mongodb.fresh()}'`)).toMatch(/Pass its URL instead\nworks\n$/);
    },
  );
});
