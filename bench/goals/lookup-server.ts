import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import fastify from 'fastify';
import { createApp } from 'indextable';
import { createHandler } from 'indextable/fetch';
import { serve } from 'indextable/http';
import { MongoClient } from 'mongodb';
import { findNatively, keysOnly } from './lookups.js';

const [kind, url] = process.argv.slice(2) as [string, string];

if (kind === 'indextable') {
  process.send!((await serve(await createApp(keysOnly, { store: url }), { port: 0 })).url);
} else if (kind === 'handler') {
  const handle = createHandler(await createApp(keysOnly, { store: url }), { authorize: () => true });
  const server = createServer(getRequestListener(handle));
  server.listen(0, '127.0.0.1', () => process.send!(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
} else {
  const db = new MongoClient(url).db();
  const server = fastify().get('/projections/users/indexes/byEmail', async ({ query }) => ({
    items: [await findNatively(db, (query as { key: string }).key)],
    cursor: null,
  }));
  process.send!(await server.listen({ host: '127.0.0.1', port: 0 }));
}
