import { serve } from 'indextable/http';
import pLimit from 'p-limit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cliOn, FILMS, SHOP } from '../cli/cli.js';
import { openApp } from '../support/apps.js';
import { logs } from '../support/logs.js';
import { azure, embedded, mongodb } from '../support/stores.js';
import {
  bothExamples,
  expectEveryAnswer,
  expectLibraryAnswers,
  loadSampleData,
  sampleDataDir,
  type Ask,
} from '../examples/answers.js';

function askHttp(url: string): Ask {
  return async (what, projection, index, query) => {
    const given = Object.entries({ ...query, waitFor: 'latest' }).filter(([, value]) => value !== undefined);
    const path = `${url}/projections/${projection}/indexes/${index}${what === 'list' ? '' : `/${what}`}`;
    const response = await fetch(`${path}?${new URLSearchParams(given as [string, string][])}`);
    expect(response.status).toBe(200);
    return response.json();
  };
}

function askCli(place: { store: string; log?: string }): Ask {
  return (what, projection, index, { key, limit, cursor }) =>
    cliOn(projection === 'films' ? FILMS : SHOP, place).json([
      ...['query', projection, index, ...(key === undefined ? [] : [key])],
      ...(what === 'list' ? [] : [`--${what}`]),
      ...(limit ? [`--limit=${limit}`] : []),
      ...(cursor ? [`--cursor=${cursor}`] : []),
    ]);
}

/** Azurite reads a whole table for each request. With hundreds of commands at once, or beside the workers, they time out. */
async function loadGently(app: Parameters<typeof loadSampleData>[0]) {
  const [limit, { projections }] = [pLimit(32), bothExamples];
  await Promise.all(projections.map((projection) => app.pause(projection)));
  await loadSampleData({ dispatch: (...args) => limit(() => app.dispatch(...args)) } as typeof app);
  for (const projection of projections) {
    await app.resume(projection);
    await app.query(projection).get('any', { waitFor: 'latest', timeout: 1_200_000 });
  }
}

describe.for([
  { store: embedded, log: logs[0]! },
  { store: mongodb, log: logs[0]! },
  { store: mongodb, log: logs[1]! },
  { store: azure, log: logs[0]! },
])('$store.name store, $log.name log', ({ store, log }) => {
  test.skipIf(!sampleDataDir || !store.available)(
    'the library, HTTP and the CLI give every answer, before and after a rebuild',
    async () => {
      const place = { store: store.fresh(), log: await log.fresh() };
      const app = await openApp(bothExamples, place);
      const server = await serve(app, { port: 0 });
      onTestFinished(() => server.close());
      const expectAnswersEverywhere = async () => {
        await expectLibraryAnswers(app);
        await expectEveryAnswer(askHttp(server.url));
        await expectEveryAnswer(askCli(place));
      };

      await (store === azure ? loadGently(app) : loadSampleData(app));
      await expectAnswersEverywhere();
      await cliOn(SHOP, place).text(['rebuild']);
      await app.rebuild(['addresses', 'sales']);
      await cliOn(FILMS, place).text(['rebuild']);
      expect((await app.status()).projections.map(({ generation }) => generation)).toEqual([2, 2, 2, 2, 2]);
      await expectAnswersEverywhere();
    },
  );
});
