import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { openApp } from '../../support/apps.js';
import { times } from '../../support/outcomes.js';
import { embedded, mongodb } from '../../support/stores.js';
import { REACTIONS, tickersWith, type Mark, type Order, type Script } from './tickers.js';

/** Each look reads the whole file, or the whole status. */
export const until = <Result>(check: () => Result | Promise<Result>) =>
  vi.waitFor(check, { timeout: 90_000, interval: 100 });

/** Processes on one MongoDB store that have yet to join, and an app without workers that sends and watches. */
export async function startCallers(names: readonly string[], slowMs: number) {
  const [store, file] = [mongodb.fresh(), join(embedded.fresh(), 'calls.jsonl')];
  writeFileSync(file, '');
  const [app, callers] = await Promise.all([
    openApp(
      tickersWith(() => undefined),
      { store, workers: false },
    ),
    Promise.all(names.map((name) => startCaller({ name, store, file, slowMs }))),
  ]);
  const marks = (): Mark[] =>
    readFileSync(file, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const untilLive = (owners: number) =>
    until(async () => {
      const { reactions } = await app.status();
      expect(reactions).toMatchObject(REACTIONS.map(() => ({ state: 'live', parked: 0, owner: expect.any(String) })));
      expect(new Set(reactions.map(({ owner }) => owner)).size).toBe(owners);
    });
  return { app, callers, marks, untilLive };
}

/** Each reaction must have begun and ended each of a stream's events before it began the next, and only once. */
export function expectOneCallEach(marks: readonly Mark[], streams: readonly string[], eventsEach: number): void {
  const steps = times(eventsEach, (nth) => [`begin ${nth}`, `end ${nth}`]).flat();
  for (const reaction of REACTIONS) {
    const own = marks.filter((mark) => mark.reaction === reaction);
    for (const stream of streams) {
      const taken = own.filter((mark) => mark.stream === stream).map(({ step }) => step);
      expect(taken, `${reaction} on ${stream}`).toEqual(steps);
    }
  }
}

async function startCaller(script: Script) {
  const child = fork(new URL('caller.ts', import.meta.url), [JSON.stringify(script)], {
    execArgv: ['--import', 'tsx'],
  });
  const exited = once(child, 'exit');
  onTestFinished(async () => void (child.kill('SIGKILL'), await exited));
  const untilAnswer = async () => {
    const [answer] = await Promise.race([once(child, 'message'), exited]);
    if (typeof answer !== 'string') throw new Error(`Process ${script.name} has ended.`);
  };
  await untilAnswer();
  /** Resolves once the order is carried out. */
  return (order: Order) => (child.send(order), untilAnswer());
}
