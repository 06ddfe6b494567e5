// test/long/sample-data.test.ts asks the indexes through HTTP and the CLI too, on EventStoreDB, and after a rebuild.
import { serve } from 'indextable/http';
import { expect, onTestFinished, test } from 'vitest';
import { collect, openApp } from '../support/apps.js';
import { mongodb } from '../support/stores.js';
import { bothExamples, expectLibraryAnswers, loadSampleData, sampleDataDir } from './answers.js';
import { invoiceIdsByCountry, revenueByCountryAndYear, tenBusiestActors } from './worked-out.js';

test.skipIf(!sampleDataDir || !mongodb.available)(
  'on MongoDB, the library gives every answer, and HTTP agrees',
  async () => {
    const app = await openApp(bothExamples, { store: mongodb.fresh() });
    await loadSampleData(app);
    await expectLibraryAnswers(app);

    const server = await serve(app, { port: 0 });
    onTestFinished(() => server.close());
    const itemsAt = async (path: string) => (await (await fetch(`${server.url}/projections/${path}`)).json()).items;
    expect(await itemsAt('sales/indexes/byCountry/ids?key=Brazil')).toEqual(invoiceIdsByCountry().Brazil);
    expect(await itemsAt('sales/totals/revenue?limit=1000')).toEqual(revenueByCountryAndYear());
    expect(await itemsAt('films/totals/perActor/top?by=count')).toEqual(tenBusiestActors());
  },
);

test.skipIf(!sampleDataDir)(
  'loading twice adds nothing, a build gives every answer, and advise passes the index by actor',
  async () => {
    const app = await openApp(bothExamples, { workers: false });
    await loadSampleData(app);
    await loadSampleData(app);
    const [customers, invoices, films] = [59, 412, 6_095];
    expect(await collect(app.export())).toHaveLength(2 * customers + invoices + films);

    await app.rebuild(bothExamples.projections);
    await expectLibraryAnswers(app);
    expect((await app.advise('films', { index: 'byActor' })).indexes).toMatchObject([
      { verdict: 'good', flags: [], entries: 52_730, distribution: { distinct: 18_834, exact: true } },
    ]);
  },
);
