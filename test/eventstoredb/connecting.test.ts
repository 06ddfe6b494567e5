import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { BEGINNING, type EventLog } from '../../src/log/event-log.js';
import { append, followFor, idsOf, newEvents } from '../log/events.js';
import { freshLogServer } from '../support/logs.js';
import { bareClient, open } from './test-log.js';

async function expectToWork(log: EventLog): Promise<void> {
  const { id, position } = await append(log, 'note-1', newEvents(1));
  expect(await log.head()).toEqual({ id, position });
  expect(idsOf(await followFor(log, BEGINNING, 1))).toEqual([id]);
}

test.each(['esdb', 'kurrentdb', 'esdb+discover', 'kurrentdb+discover'])('connects by %s://', async (scheme) => {
  const { url } = await freshLogServer();
  await expectToWork(await open(url.replace('esdb', scheme)));
});

describe('in a cluster', () => {
  async function cluster() {
    const leader = await freshLogServer();
    const follower = await freshLogServer();
    follower.faults.leaderPort = leader.port;
    return { leader, follower };
  }

  test('finds the leader among several hosts', async () => {
    const { leader, follower } = await cluster();
    await expectToWork(await open(`esdb://127.0.0.1:${follower.port},127.0.0.1:${leader.port}?tls=false`));
    expect(follower.counts).toMatchObject({ append: 0, read: 0, subscribe: 0 });
  });

  test('never takes an answer from a follower, which may lag', async () => {
    const { leader, follower } = await cluster();
    const { id } = await append(await open(follower.url), 'note-1', newEvents(1));

    expect(leader.database.revisionOf('note-1')).toBe(0);
    expect(await (await open(follower.url)).head()).toMatchObject({ id });
    expect(await (await open(follower.url)).lastEvent('note-1')).toMatchObject({ id });
    expect(await followFor(await open(follower.url), BEGINNING, 1)).toMatchObject([{ id }]);
  });

  test('is unavailable when no node can be discovered', async () => {
    const server = await freshLogServer();
    server.stop();
    const log = await open(`${server.url.replace('esdb', 'esdb+discover')}&maxDiscoverAttempts=1`);
    await expect(log.head()).rejects.toMatchObject({ code: 'unavailable' });
    await server.resume();
    await expectToWork(log);
  });
});

describe('over TLS', () => {
  const folder = mkdtempSync(join(tmpdir(), 'indextable-tls-'));
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];

  beforeAll(() => {
    const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost';
    execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  async function secureUrl(login: string): Promise<string> {
    const tls = { cert: readFileSync(cert), key: readFileSync(key) };
    const { port } = await freshLogServer({ tls, login: 'ada:s3cret@:/' });
    return `esdb://${login}@localhost:${port}?tlsCAFile=${encodeURIComponent(cert)}`;
  }

  test("logs in with a URL's credentials, or with those of a user's client", async () => {
    await expectToWork(await open(await secureUrl('ada:s3cret%40%3A%2F')));
    await expectToWork(await open(bareClient(await secureUrl('ada:s3cret%40%3A%2F'))));
  });

  test('says that access was denied, and shows no password', async () => {
    const log = await open(await secureUrl('ada:hunter2'));
    for (const call of [() => log.head(), () => append(log, 'note-1', newEvents(1))]) {
      const error = await call().catch((error: unknown) => error);
      expect(error).toMatchObject({ code: 'unavailable', message: expect.stringContaining('access was denied') });
      expect(inspect([error, log.description], { depth: 9 })).not.toContain('hunter2');
    }
  });
});

test.each([
  'http://ada:hunter2@127.0.0.1:1',
  'esdb://ada:hunter2@127.0.0.1:port',
  'esdb://ada:hunter2%@127.0.0.1:1',
  'esdb://ada:hunter2@127.0.0.1:1?tls=maybe',
  'esdb://ada:hunter2@127.0.0.1:1?tlsCAFile=missing.pem',
  'esdb://ada:hunter2@127.0.0.1:1?defaultDeadline=0',
])('refuses %s, without showing the password', async (url) => {
  const error = await open(url).catch((error: unknown) => error);
  expect(error).toMatchObject({ code: 'invalid-setup' });
  expect(inspect(error)).not.toContain('hunter2');
});

test("keeps the password out of the client's warning about an unknown option", async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  await open('esdb://ada:hunter2@127.0.0.1:1?colour=blue');
  expect(String(warn.mock.calls)).toContain('colour');
  expect(String(warn.mock.calls)).not.toContain('hunter2');
});

test('refuses a wrapper that hides a client, through which numbers would be rounded unseen', async () => {
  const client = bareClient((await freshLogServer()).url);
  const methods = {
    appendToStream: client.appendToStream.bind(client),
    subscribeToAll: client.subscribeToAll.bind(client),
    subscribeToStream: client.subscribeToStream.bind(client),
  };
  await expect(open(methods)).rejects.toMatchObject({ code: 'invalid-setup' });
  const bound = await open(Object.assign(Object.create(client), methods));
  await expect(bound.head()).rejects.toMatchObject({ code: 'invalid-setup' });
});

test('refuses an object that is no client', async () => {
  await expect(open({} as never)).rejects.toMatchObject({ code: 'invalid-setup' });
});
