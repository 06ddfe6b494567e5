import { fork } from 'node:child_process';
import { once } from 'node:events';
import { defineApp, type AppDefinition } from 'indextable';
import type { Db } from 'mongodb';
import { users } from '../../examples/shop/users.js';
import { Answers } from '../support/answers.js';
import { seeded } from '../support/mix.js';
import { byEmail, variantOf } from '../support/shop-tables.js';
import { fillLog, inParallel, secondsOf, withApp, withDb, type Contender, type Contest } from '../support/trial.js';

const USERS = 100_000;

export const keysOnly = defineApp({ projections: [variantOf(users, { indexes: { byEmail } })] });
const wholeRow = defineApp({ projections: [variantOf(users, { indexes: { byEmail: { ...byEmail, copy: 'all' } } })] });

const emailOf = (number: number): string => `person.${(number * 7_919).toString(36)}@example.com`;

async function addUsers(store: string, tables: AppDefinition): Promise<void> {
  const rows = Array.from({ length: USERS }, (_, at) => ({
    email: emailOf(at),
    name: `Person ${at}`,
    city: `City ${at % 500}`,
  }));
  await fillLog(
    { store },
    rows.map((data, at) => ({ stream: `user-u${at}`, type: 'UserRegistered', data })),
  );
  await withApp(tables, { store, workers: false }, (app) => app.rebuild('users'));
  await withDb(store, async (db) => {
    await db.collection('native').insertMany(rows.map((row, at) => ({ _id: `u${at}` as never, ...row })));
    await db.collection('native').createIndex({ email: 1 }, { unique: true });
  });
}

export async function findNatively(db: Db, email: string): Promise<object> {
  const { _id: id, ...row } = (await db.collection('native').findOne({ email }))!;
  return { id, row };
}

async function lookUp(callers: number, each: number, find: (email: string) => Promise<unknown>) {
  const found: unknown[] = [];
  const run = (count: number, seed: number) =>
    inParallel(callers, async (caller) => {
      const pick = seeded(seed + caller);
      for (let done = 0; done < count; done++) found.push(await find(emailOf(pick(USERS))));
    });
  await run(each / 2, 1_000);
  const seconds = await secondsOf(() => run(each, 1));
  const answers = new Answers();
  for (const answer of found) answers.add(answer);
  return { value: (callers * each) / seconds, answers: String(answers) };
}

function lookupContest(
  tables: AppDefinition,
  callers: number,
  each: number,
): Pick<Contest, 'unit' | 'prepare' | 'ours' | 'rivals'> {
  return {
    unit: 'lookups/s',
    prepare: (store) => addUsers(store, tables),
    ours: (store) =>
      withApp(tables, { store }, (app) => {
        const index = app.query('users').index.byEmail!;
        return lookUp(callers, each, (email) => index.get(email));
      }),
    rivals: {
      'findOne on a native index': (url) =>
        withDb(url, (db) => lookUp(callers, each, (email) => findNatively(db, email))),
    },
  };
}

export const manyLookups: Contest = {
  name: 'lookups',
  title: 'Lookups by email, 64 callers, keys only',
  floor: 3,
  goal: 5,
  ...lookupContest(keysOnly, 64, 600),
};

export const loneLookups: Contest = {
  name: 'lookup',
  title: 'Lookups, one caller, whole row copied',
  floor: 0.75,
  goal: 1,
  ...lookupContest(wholeRow, 1, 10_000),
};

function overHttp(server: 'indextable' | 'handler' | 'bare'): Contender {
  return async (url) => {
    const { autocannon } = await import('../peers/http-load.js');
    const child = fork(new URL('lookup-server.ts', import.meta.url), [server, url]);
    try {
      const [address] = await once(child, 'message');
      const pick = seeded(1);
      const requests = (length: number) =>
        Array.from({ length }, () => ({ path: `/projections/users/indexes/byEmail?key=${emailOf(pick(USERS))}` }));
      const answers = new Answers();
      for (const { path } of requests(500)) answers.add(await (await fetch(address + path)).json());
      const setupClient = (client) => client.setRequests(requests(200));
      await autocannon({ url: address, connections: 64, duration: 2, setupClient });
      const result = await autocannon({ url: address, connections: 64, duration: 4, setupClient });
      if (result.errors + result.non2xx > 0) throw new Error('Some requests failed');
      return { value: result['2xx'] / result.duration, answers: String(answers) };
    } finally {
      child.kill();
      await once(child, 'exit');
    }
  };
}

export const httpLookups: Contest = {
  name: 'http',
  title: 'Lookups over HTTP, 64 connections',
  unit: 'lookups/s',
  floor: 2,
  goal: 3,
  prepare: (store) => addUsers(store, keysOnly),
  ours: overHttp('indextable'),
  rivals: { 'bare Fastify with that findOne': overHttp('bare') },
};

export const handlerLookups: Contest = {
  ...httpLookups,
  name: 'handler',
  title: 'The same through `createHandler`',
  floor: 0.7,
  goal: undefined,
  ours: overHttp('handler'),
  rivals: { 'our Fastify routes': overHttp('indextable') },
};
