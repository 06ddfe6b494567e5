import { defineApp } from 'indextable';
import { expect, test, vi } from 'vitest';
import { collect, openApp } from '../support/apps.js';
import { meterReads } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';

// Room for about 1,300 streams, where a real import has room for millions.
vi.mock('../../src/log/stream-memory.js', async (real) => ({ ...(await real()), IMPORT_STREAM_BYTES: 100_000 }));

const round = (name: string, streams: number) =>
  Array.from({ length: streams }, (_, at) => ({ stream: `thing-${at}`, type: 'Seen', data: name, id: name }));

test('an import that has had to forget streams still skips what they have', async () => {
  const app = await openApp(defineApp({}));

  const imported = await app.import(['a', 'b', 'a', 'b', 'c'].flatMap((name) => round(name, 4_000)));

  expect(imported).toMatchObject({ count: 12_000, skipped: 8_000 });
  expect((await collect(app.read('thing-3999'))).map(({ data }) => data)).toEqual(['a', 'b', 'c']);
});

test('an import into an empty log looks no stream up', async () => {
  const app = await openApp(defineApp({}));
  const events = [...round('a', 5_000), ...round('b', 5_000)].map(({ stream, type, data }) => ({ stream, type, data }));

  expect((await meterReads('log.streams')(() => app.import(events))).calls).toBeLessThan(10);
});

test('an import goes on where the streams of an earlier process end', async () => {
  const store = embedded.fresh();
  for (const name of ['a', 'b']) {
    const app = await openApp(defineApp({}), { store });
    await app.import(round(name, 30_000).map(({ stream, type, data }) => ({ stream, type, data })));
    await app.close();
  }

  const events = await collect((await openApp(defineApp({}), { store })).read('thing-0'));
  expect(events.map(({ revision, data }) => `${revision} ${data}`)).toEqual(['0 a', '1 b']);
});
