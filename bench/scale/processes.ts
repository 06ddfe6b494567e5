import { proxyMongodb } from '../../test/support/tcp-proxy.js';
import { inProcesses } from '../support/processes.js';
import { dropDatabase, type Contender, type Contest } from '../support/trial.js';
import { TIMED_SECONDS } from './load.js';

const LOAD = new URL('load.ts', import.meta.url).href;
const CALLERS = 64;
const FAR_MS = 15;

function p99(times: readonly number[]): number {
  return times.toSorted((one, other) => one - other)[Math.floor(times.length * 0.99)] ?? Infinity;
}

/** Spreads the callers over processes, and gives the times of each process's calls. */
async function spread(url: string, processes: number, ...call: [string, ...unknown[]]): Promise<number[][]> {
  await dropDatabase(url);
  return inProcesses(
    LOAD,
    Array.from({ length: processes }, (_, at) => [...call, url, CALLERS / processes, `p${at}`]),
  );
}

function rateOf(processes: number, ...call: [string, ...unknown[]]): Contender {
  return async (url) => ({ value: (await spread(url, processes, ...call)).flat().length / TIMED_SECONDS });
}

const commandsOver = (processes: number): Contest => ({
  name: `commands-${processes}`,
  title: `Commands, 64 callers over ${processes} processes`,
  unit: 'commands/s',
  floor: 4,
  goal: 6,
  ours: rateOf(processes, 'commands', 'indextable'),
  rivals: { evtstore: rateOf(processes, 'commands', 'evtstore') },
});

const slowest =
  (contender: string): Contender =>
  async (url) => ({ value: p99((await spread(url, 8, 'commands', contender)).flat()) });

function farWriter(busyOnes: number): Contender {
  return async (url) => {
    await dropDatabase(url);
    const proxy = await proxyMongodb(url);
    proxy.delayReplies(FAR_MS);
    const busy = Array.from({ length: busyOnes }, (_, at) => [url, CALLERS / 2, `p${at}`]);
    const [times = []] = await inProcesses<number[]>(
      LOAD,
      [[proxy.url, 1, 'far'], ...busy].map((args) => ['commands', 'indextable', ...args]),
    );
    await proxy.close();
    return { value: p99(times) };
  };
}

export const manyProcesses: Contest[] = [
  ...[2, 4, 8].map(commandsOver),
  {
    name: 'p99',
    title: 'Their p99 at 8 processes',
    unit: 'ms',
    floor: 0.5,
    goal: 0.2,
    ours: slowest('indextable'),
    rivals: { evtstore: slowest('evtstore') },
  },
  {
    name: 'far',
    title: 'p99 of a writer 15 ms away, beside two busy ones',
    unit: 'ms',
    floor: 4,
    goal: 2,
    ours: farWriter(2),
    rivals: { alone: farWriter(0) },
  },
  {
    name: 'visible-4',
    title: 'Commands until visible, 4 processes, with workers and a unique rule',
    unit: 'commands/s',
    floor: 0.4,
    goal: 0.7,
    ours: rateOf(4, 'commandsUntilVisible'),
    rivals: { 'one process': rateOf(1, 'commandsUntilVisible') },
  },
  {
    name: 'hot-stream',
    title: 'Commands on one stream, 4 processes',
    unit: 'commands/s',
    async ours(url) {
      const counts = (await spread(url, 4, 'commandsOnOneStream')).map(({ length }) => length);
      const all = counts.reduce((sum, count) => sum + count);
      const note = `the least of them with ${((4 * Math.min(...counts)) / all).toFixed(2)} of an even share`;
      return { value: all / TIMED_SECONDS, note };
    },
    rivals: { 'one process': rateOf(1, 'commandsOnOneStream') },
  },
];
