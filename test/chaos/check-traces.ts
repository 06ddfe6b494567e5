import { setTimeout } from 'node:timers/promises';
import { createApp, defineApp, type App } from 'indextable';
import pRetry from 'p-retry';
import { everyItem, tablesOf } from '../erasure/traces.js';
import type { PeopleChecker } from './check-people.js';
import { person, personalValuesIn } from './people.js';
import type { PeopleModel } from './people-model.js';
import type { Servers } from './servers.js';

const FINISHING_MS = 180_000;
const SWEEP_MS = 1_000;
const PATIENCE_MS = 45_000;

/** The workers must finish the erasures and redactions that were cut short. */
export async function untilAmended(app: App): Promise<void> {
  const check = async () => {
    const { erasures } = await app.status();
    if (erasures?.length !== 0) throw new Error(`these stay unfinished: ${JSON.stringify(erasures)}`);
  };
  await pRetry(check, { retries: Infinity, factor: 1, minTimeout: 250, maxRetryTime: FINISHING_MS });
}

/** Walks over every table, while a worker sweeps up what stalled processes wrote when they woke. */
export async function checkTraces(
  direct: Servers['direct'],
  checker: PeopleChecker,
  model: PeopleModel,
): Promise<string[]> {
  // It has no projections, or it would also repair them.
  const sweeper = await createApp(defineApp({ aggregates: [person] }), { ...direct, repair: { every: SWEEP_MS } });
  try {
    for (const deadline = Date.now() + PATIENCE_MS; ; await setTimeout(SWEEP_MS)) {
      const violations = [...checkItems(await everyItem(direct.store), checker, model)];
      if (violations.length === 0 || Date.now() > deadline) return violations;
    }
  } finally {
    await sweeper.close();
  }
}

export function* checkItems(items: readonly string[], checker: PeopleChecker, model: PeopleModel): Generator<string> {
  const found = new Set(items.flatMap(personalValuesIn));
  for (const value of [...found].filter((value) => checker.isGoneInTheEnd(value))) {
    yield `${value} is still in ${tablesOf(items.filter((item) => item.includes(value))).join(', ')}`;
  }
  // A walk that cannot read the tables would find nothing erased either.
  for (const value of personalValuesIn(JSON.stringify(model.rows))) {
    if (!found.has(value)) yield `the walk over the tables did not find ${value}, which is not erased`;
  }
}
