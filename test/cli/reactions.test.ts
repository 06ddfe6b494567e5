import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { recorder, shopWith } from '../reactions/shop.js';
import { openApp } from '../support/apps.js';
import { eventually } from '../support/outcomes.js';
import { cliOn, fromLines, MAIN, spawnProgram, tempFile, TICKETS, toLines } from './cli.js';

const MAILER = fileURLToPath(new URL('mailer.config.ts', import.meta.url));
const FAR_OFF = '2099-01-01T00:00:00.000Z';

type Cli = ReturnType<typeof cliOn>;

const calls = () => readFileSync(process.env.MAILER_CALLS!, 'utf8').split('\n').filter(Boolean);
const place = (cli: Cli, id: string, note = '') => cli.json(['dispatch', 'Place', JSON.stringify({ id, note })]);
const statusOf = async (cli: Cli) => JSON.parse((await cli(['status', '--json'])).stdout).reactions[0];
const notesIn = async (cli: Cli) =>
  fromLines(await cli.text(['export'])).flatMap(({ type, data }) => (type === 'Noted' ? data.note : []));

/** Runs a server in this process until the reaction's status is as wanted. */
async function runUntil(cli: Cli, wanted: object, argv = ['worker']) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const ended = cli(argv, { signal: stop.signal });
  await eventually(async () => expect(await statusOf(cli)).toMatchObject(wanted));
  stop.abort();
  expect(await ended).toMatchObject({ exitCode: 0 });
}

/** A store in which the reaction has started, and that no process has open. */
async function started() {
  const cli = cliOn(MAILER);
  await cli.text(['serve', '--no-workers', '--port', '0'], { signal: AbortSignal.abort() });
  return cli;
}

beforeEach(() => void vi.stubEnv('MAILER_CALLS', tempFile('calls', '')));
afterEach(() => void vi.unstubAllEnvs());

test('a one-shot command neither starts a reaction nor runs one', async () => {
  const cli = cliOn(fileURLToPath(new URL('mailer-and-orders.config.ts', import.meta.url)));
  const runOneShots = async (id: string) => {
    await place(cli, id);
    await cli.load([{ stream: `order-imported-${id}`, type: 'Placed', data: { note: '' } }]);
    expect(await cli.json(['query', 'orders', '--id', id])).toMatchObject({ id });
    for (const command of ['rebuild', 'verify', 'export']) await cli.text([command]);
    return statusOf(cli);
  };
  expect(await runOneShots('before')).toMatchObject({ state: 'not-started' });
  await cli.text(['serve', '--no-workers', '--port', '0'], { signal: AbortSignal.abort() });
  expect(await runOneShots('after')).toMatchObject({ state: 'catching-up', owner: null });
  expect(calls()).toEqual([]);
  await runUntil(cli, { state: 'live' }, ['serve', '--port', '0']);
  expect(calls()).toEqual(['after']);
});

test('serve --no-workers starts a reaction, and leaves running it to a worker', async () => {
  const cli = cliOn(MAILER);
  await place(cli, 'before');
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const server = cli(['serve', '--no-workers', '--port', '0'], { signal: stop.signal });
  await eventually(async () => expect((await statusOf(cli)).position).not.toBeNull());
  await place(cli, 'after');
  await eventually(async () => expect((await statusOf(cli)).lag.seconds).toBeGreaterThanOrEqual(1));
  expect([calls(), await statusOf(cli)]).toMatchObject([[], { owner: null }]);
  await runUntil(cli, { state: 'live' });
  expect(calls()).toEqual(['after']);
  stop.abort();
  await server;
});

test('on SIGTERM a worker lets a handler finish, and the next worker does not call it again', async () => {
  const cli = await started();
  await place(cli, 'o1', 'wait');
  const worker = spawnProgram([MAIN, 'worker', ...cli.options]);
  await worker.printed(/Reacting\. Ctrl-C/);
  await worker.printed(/waiting/);
  const ended = worker.stop('SIGTERM');
  expect(String(await once(worker.child.stderr, 'data'))).toContain('Stopping');
  worker.child.stdin.end();
  expect(await ended).toMatchObject({ exitCode: 0 });
  expect(await notesIn(cli)).toEqual(['finished']);

  await place(cli, 'o1');
  await runUntil(cli, { state: 'live' });
  expect(calls()).toHaveLength(2);
});

test('status, pause, resume and parked take a reaction', async () => {
  const cli = await started();
  for (const [id, note] of Object.entries({ a: 'fail', b: 'fail', c: FAR_OFF })) await place(cli, id, note);
  await runUntil(cli, { state: 'live', parked: 2, nextTimerAt: FAR_OFF });
  const { exitCode, stdout } = await cli(['status']);
  expect([exitCode, stdout]).toEqual([1, expect.stringContaining('Reaction "mailer" has 2 parked events')]);
  expect(stdout).toMatch(/one\n\nreaction +state +lag +queued +parked +next timer\nmailer +\S+ .* 0 +2 +2099-01-01T/);

  expect(await cli.json(['pause', 'mailer'])).toEqual({ reaction: 'mailer', paused: true });
  expect(await statusOf(cli)).toMatchObject({ state: 'paused' });
  expect(await cli.json(['resume', 'mailer'])).toEqual({ reaction: 'mailer', paused: false });
  expect(await cli(['pause', 'mail'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('known: mailer') });

  expect(await cli.text(['timers', 'mailer'])).toMatch(
    /^due +command +for +set by\n2099-01-01T\S+ +Note +order-c +order-c\s*$/,
  );

  const list = ['parked', 'list', 'mailer'];
  expect(await cli.text(list)).toMatch(/^type +stream .*\nPlaced +order-a +0 .*smtp:\/\/\*\*\*@localhost\n/);
  const [{ id, position }] = fromLines(await cli.text([...list, '--json']));
  expect(await cli.json(['parked', 'discard', 'mailer', id, position])).toEqual({ parked: 1, discarded: true });
  vi.stubEnv('MAILER_FIXED', '1');
  expect(await cli.text(['parked', 'retry', 'mailer'])).toMatch(/^0 events are still parked\. A worker runs/);
  expect(calls().sort()).toEqual(['a', 'b', 'c']);
  await runUntil(cli, { state: 'live', parked: 0 });
  expect(calls().slice(3)).toEqual(['b']);
});

test('drop gives up a type, or a whole reaction, that the config has lost', async () => {
  const cli = cliOn(MAILER);
  await (await openApp(shopWith(recorder('Placed', 'Paid').on), { store: cli.store })).close();
  expect(await cli.text(['drop', 'mailer'])).toMatch(/^Dropped the work of mailer .*its Paid events/);
  expect(await cli(['drop', 'mailer'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('in use') });

  const without = cliOn(TICKETS, { store: cli.store });
  expect((await without(['status'])).stdout).toContain('Nothing runs the reaction mailer. "indextable drop mailer"');
  expect(await without.json(['drop', 'mailer'])).toEqual({ reaction: 'mailer', types: ['Placed'] });
  expect((await without(['status'])).stdout).not.toContain('reaction');
});

test('an export carries a parked event, an unfinished event and a pending timer to a new store', async () => {
  const [from, to, file] = [await started(), cliOn(MAILER), tempFile('events.jsonl')];
  for (const [id, note] of Object.entries({ done: '', parked: 'fail', timed: FAR_OFF })) await place(from, id, note);
  await runUntil(from, { state: 'live', parked: 1, nextTimerAt: FAR_OFF });
  await place(from, 'unfinished');
  await from.text(['export', file]);

  expect(await to.json(['import', file, '--dry-run'])).toEqual({ checked: 4 });
  expect(await to.json(['import', file])).toMatchObject({ count: 4 });
  expect(calls()).toHaveLength(3);
  await runUntil(to, { state: 'live', parked: 1, nextTimerAt: FAR_OFF });
  expect(calls().slice(3)).toEqual(['unfinished']);
  expect(await to.text(['parked', 'list', 'mailer'])).toMatch(/order-parked .*no answer/);
});

test("the import's check names the line of a broken timer, before anything is written", async () => {
  const cli = cliOn(MAILER);
  const placed = { stream: 'order-a', type: 'Placed', data: { note: '' } };
  const stdin = toLines([placed, { ...placed, timers: [{ reaction: 'mailer' }] }]);
  expect(await cli(['import'], { stdin })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/Line 2, timers/),
  });
  expect(await cli(['status'])).toMatchObject({ exitCode: 3 });
});
