import { fork } from 'node:child_process';
import { once } from 'node:events';
import { contendersOf, OURS } from './contests.js';
import { dropDatabase, isRate, median, withDb, type Contest, type Measured } from './support/trial.js';

export interface Result {
  readonly contest: Contest;
  readonly medians: Record<string, number>;
  readonly note?: string;
  /** Ours over the best rival's. */
  readonly ratio?: number;
}

export async function runContest(contest: Contest, url: string, runs: number): Promise<Result> {
  const cleanUps: (() => unknown)[] = [() => dropDatabase(url)];
  const measured = Object.keys(contendersOf(contest)).map((name) => ({ name, runs: [] as Measured[] }));
  try {
    const other = (await contest.prepare?.(url, (cleanUp) => cleanUps.push(cleanUp))) ?? '';
    for (let run = 0; run < runs; run++) {
      for (const contender of measured) {
        // Otherwise one contender would pay for flushing what the last one wrote.
        await withDb(url, (db) => db.admin().command({ fsync: 1 }));
        contender.runs.push(await runContender([contest.name, contender.name, url, other]));
        console.error(
          `  ${contest.name}, ${contender.name}: ${contender.runs.at(-1)!.value.toFixed(1)} ${contest.unit}`,
        );
      }
    }
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }

  const answers = new Set(measured.flatMap((contender) => contender.runs.flatMap((run) => run.answers ?? [])));
  if (answers.size > 1) throw new Error(`The contenders of "${contest.name}" disagree: ${[...answers].join('; ')}`);
  const medians = Object.fromEntries(measured.map(({ name, runs }) => [name, median(runs.map(({ value }) => value))]));
  const rivals = Object.keys(contest.rivals).map((name) => medians[name]!);
  const best = isRate(contest) ? Math.max(...rivals) : Math.min(...rivals);
  return {
    contest,
    medians,
    note: measured[0]!.runs.at(-1)!.note,
    ratio: rivals.length > 0 ? medians[OURS]! / best : undefined,
  };
}

async function runContender(args: string[]): Promise<Measured> {
  const child = fork(new URL('run-contender.ts', import.meta.url), args);
  let measured: Measured | undefined;
  child.on('message', (message) => (measured = message as Measured));
  await once(child, 'close');
  if (!measured) throw new Error(`${args[1]} failed in "${args[0]}"`);
  return measured;
}
