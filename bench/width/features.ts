import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dropDatabase, median } from '../support/trial.js';
import { timeExtremes } from './extremes.js';
import { timeMarket } from './market/features.js';
import { timeShop, timeShopCli } from './shop-features.js';
import { rounded, stopwatch, type Time } from './stopwatch.js';

const STORES = ['MongoDB', 'embedded'];

/** An app whose features are timed on a small log, and on one ten times as long. */
interface Subject {
  readonly title: string;
  readonly sizes: readonly [number, number];
  run(freshStore: () => Promise<string>, size: number, time: Time, folder: string): Promise<void>;
}

const SUBJECTS: readonly Subject[] = [
  {
    title: 'The shop',
    sizes: [20_000, 200_000],
    async run(freshStore, size, time, folder) {
      await timeShop(await freshStore(), size, time);
      await timeShopCli(await freshStore(), join(folder, 'events.jsonl'), size, time);
    },
  },
  {
    title: 'The market',
    sizes: [10_000, 100_000],
    run: async (freshStore, size, time) => timeMarket(await freshStore(), size, time),
  },
];

export async function timeFeatures(url: string, runs: number): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'indextable-bench-'));
  try {
    await timeExtremes(url, folder);
    for (const subject of SUBJECTS) printTable(subject, await columnsOf(subject, url, folder, runs));
  } finally {
    await dropDatabase(url);
    rmSync(folder, { recursive: true });
  }
}

/** Each feature's times, on one store and one size of log. */
type Column = Map<string, number[]>;

/** The stores and sizes take turns, as the machine's speed drifts. */
async function columnsOf({ sizes, run }: Subject, url: string, folder: string, runs: number): Promise<Column[]> {
  const setUps = STORES.flatMap((kind) => sizes.map((size) => ({ kind, size, column: new Map() as Column })));
  for (let round = 0; round < runs; round++) {
    for (const { kind, size, column } of setUps) {
      const freshStore = async () =>
        kind === 'embedded' ? mkdtempSync(join(folder, 'store')) : dropDatabase(url).then(() => url);
      await run(freshStore, size, stopwatch(`${kind}, ${size} events`, column), folder);
    }
  }
  return setUps.map(({ column }) => column);
}

function printTable({ title, sizes }: Subject, columns: readonly Column[]): void {
  const [small, large] = sizes.map((size) => `${size / 1_000}k`);
  const headings = STORES.flatMap((kind) => [`${kind}, ${small} events`, large, 'Growth']);
  console.log(`\n| ${[`${title}, in ms`, ...headings].join(' | ')} |\n|---|---|---|---|---|---|---|`);
  for (const feature of columns[0]!.keys()) {
    const [a, b, c, d] = columns.map((column) => median(column.get(feature) ?? []));
    console.log(`| ${[feature, ...cellsOf(a, b), ...cellsOf(c, d)].join(' | ')} |`);
  }
}

function cellsOf(small?: number, large?: number): string[] {
  return small && large ? [rounded(small), rounded(large), `${(large / small).toFixed(1)}×`] : ['', '', ''];
}
