import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { defineApp, type AppDefinition } from 'indextable';
import { order, orders } from '../../examples/shop/orders.js';
import { user } from '../../examples/shop/users.js';
import { startAzurite } from '../../test/support/azure/azurite.js';
import { startServiceProxy } from '../../test/support/azure/service-proxy.js';
import { plainAggregates } from '../goals/commands.js';
import { answersOf } from '../support/answers.js';
import { commandFor, standardMix } from '../support/mix.js';
import { standardTables, variantOf } from '../support/shop-tables.js';
import { caughtUp, fillLog, inParallel, withApp } from '../support/trial.js';
import { projectByHand } from './hand-written.js';

const EVENTS = 20_000;
/** A short backlog on large tables, where the rows that it needs lie far apart. */
const LATE_EVENTS = 200;
const COMMANDS = { callers: 64, each: 50 };
const IDLE = { settlingMs: 10_000, ms: 60_000 };

type Line = [work: string, figure: string, floor?: string, goal?: string];

/** The service bills by request, and the emulator's times mean little. So a proxy counts every request of each piece of work. */
export async function countRequests(): Promise<void> {
  const azurite = await startAzurite();
  const proxy = await startServiceProxy(azurite);
  let requests = 0;
  proxy.onRequest = () => void requests++;
  const fresh = () => `${proxy.connectionString};TablePrefix=b${randomUUID().slice(0, 8)}`;
  const counted = async (work: () => Promise<unknown>): Promise<number> => {
    const before = requests;
    await work();
    return requests - before;
  };
  const verdict = (isMet: boolean, target: string) => `${target} ${isMet ? 'met' : 'missed'}`;
  const print = (line: Line) => console.log(`| ${[0, 1, 2, 3].map((at) => line[at] ?? '').join(' | ')} |`);
  const atMost = (work: string, value: number, unit: string, ...targets: number[]) =>
    print([
      work,
      `${Number(value.toPrecision(4))} ${unit}`,
      ...targets.map((most) => verdict(value <= most, `${most}`)),
    ] as Line);
  const fewer = (work: string, ours: number, baseline: number, ...targets: number[]) => {
    const figure = `${ours} requests against ${baseline}: ${(baseline / ours).toFixed(1)}× fewer`;
    print([work, figure, ...targets.map((least) => verdict(baseline / ours >= least, `${least}×`))] as Line);
  };

  async function projecting(): Promise<void> {
    const mix = [...standardMix(EVENTS + LATE_EVENTS)];
    const [events, late] = [mix.slice(0, EVENTS), mix.slice(EVENTS)];
    let answersByHand = async () => '';
    const byHand = (some: typeof mix) =>
      counted(async () => (answersByHand = await projectByHand(proxy.connectionString, standardTables, some)));
    const expectSameAnswers = async (store: string) => {
      const [ours, theirs] = [
        await withApp(standardTables, { store, workers: false }, answersOf),
        await answersByHand(),
      ];
      if (ours !== theirs) throw new Error(`The contenders disagree: ${ours}; ${theirs}`);
    };
    const catchUp = async (store: string, some: typeof mix) => {
      await fillLog({ store }, some);
      return counted(() => withApp(standardTables, { store }, caughtUp));
    };
    const [baseline, rebuilt, following] = [await byHand(events), fresh(), fresh()];

    await fillLog({ store: rebuilt }, events);
    const rebuild = () =>
      withApp(standardTables, { store: rebuilt, workers: false }, (app) => app.rebuild(standardTables.projections));
    fewer('Rebuild', await counted(rebuild), baseline, 30, 80);
    await expectSameAnswers(rebuilt);

    await catchUp(following, []);
    fewer('Catch-up', await catchUp(following, events), baseline, 5, 25);
    await expectSameAnswers(following);
    fewer(`Catch-up on ${LATE_EVENTS} more`, await catchUp(following, late), await byHand(late));
    await expectSameAnswers(following);
  }

  async function lookingUp(): Promise<void> {
    const [store, lookups] = [fresh(), 200];
    const indexes = { copied: { key: 'customerId', sort: 'placedAt', copy: 'all' }, bare: { key: 'customerId' } };
    const tables = defineApp({ projections: [variantOf(orders, { indexes })] });
    await fillLog({ store }, standardMix(EVENTS));
    await withApp(tables, { store, workers: false }, (app) => app.rebuild('orders'));
    await withApp(tables, { store, workers: false }, async (app) => {
      const each = async (index: string, order: 'asc' | 'desc') => {
        const lookUpAll = async () => {
          for (let at = 0; at < lookups; at++) await app.query('orders').index[index]!.list(`u${at}`, { order });
        };
        return (await counted(lookUpAll)) / lookups;
      };
      for (const order of ['asc', 'desc'] as const) {
        atMost(`A lookup with \`copy\`, ${order}`, await each('copied', order), 'requests', 2, 1);
      }
      atMost('A keys-only lookup', await each('bare', 'asc'), 'requests');
    });
  }

  async function commanding(work: string, definition: AppDefinition, ...targets: number[]): Promise<void> {
    const { callers, each } = COMMANDS;
    const send = () =>
      withApp(definition, { store: fresh(), workers: false }, (app) =>
        inParallel(callers, async (caller) => {
          for (const event of standardMix(each, caller + 1, `c${caller}`)) await app.dispatch(...commandFor(event));
        }),
      );
    atMost(work, (await counted(send)) / (callers * each), 'requests each', ...targets);
  }

  async function idling(work: string, workers: boolean, ...targets: number[]): Promise<void> {
    const [shop, store] = [defineApp({ ...standardTables, aggregates: [user, order] }), fresh()];
    await fillLog({ store }, standardMix(100));
    await withApp(shop, { store, workers }, async () => {
      await setTimeout(IDLE.settlingMs);
      atMost(work, ((await counted(() => setTimeout(IDLE.ms))) * 1_000) / IDLE.ms, 'requests a second', ...targets);
    });
  }

  try {
    console.log('| Work | Requests | Floor | Goal |\n|---|---|---|---|');
    await commanding('Commands, 64 callers', defineApp({ aggregates: plainAggregates }), 2, 0.2);
    await commanding('The same with a unique key', defineApp({ aggregates: [user, order] }));
    await idling('An idle worker', true, 5, 1);
    await idling('An idle process without workers', false);
    await lookingUp();
    await projecting();
  } finally {
    await proxy.close();
    await azurite.stop();
  }
}
