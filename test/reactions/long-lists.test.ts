import { expect, test } from 'vitest';
import { collect, openApp } from '../support/apps.js';
import { times } from '../support/outcomes.js';
import { meterReads } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';
import { shopWith, untilStatus } from './shop.js';

const STREAMS = 1_000;
const streamOf = (at: number) => `order-${String(at).padStart(4, '0')}`;
const placed = (stream: string) => ({ stream, type: 'Placed', data: { note: '' } });

/** An app that has none of the reaction's work in memory. */
async function after(Placed, events: ReturnType<typeof placed>[], done: object) {
  const [config, store] = [shopWith({ Placed }, { attempts: 1, start: 'beginning' }), embedded.fresh()];
  const worker = await openApp(config, { store });
  await worker.import(events);
  await untilStatus(worker, { state: 'live', ...done });
  // A long import has the log copy all that came before it to its stream table.
  await worker.import(times(5_000, () => ({ stream: 'visit-1', type: 'Visited', data: {} })));
  await worker.close();
  return openApp(config, { store, workers: false });
}

test('parked streams are listed in order, and share their reads', async () => {
  const events = [...times(STREAMS, (at) => placed(streamOf(at))), ...times(300, () => placed(streamOf(7)))];
  const app = await after(() => Promise.reject(new Error('No mail today')), events, { parked: events.length });
  const parked = app.parked('mailer');
  const { calls } = await meterReads('log.')(async () => {
    expect((await collect(parked.list())).map(({ id }) => id)).toEqual(events.map(({ stream }) => stream).sort());
  });
  expect(calls).toBeLessThan(STREAMS / 10);
  expect((await collect(parked.list({ stuck: true }))).map(({ id }) => id)).toEqual(times(STREAMS, streamOf));
});

test('pending timers share their reads', async () => {
  const remind = ({ streamId: id }, { schedule }) => schedule('Note', { id }, { at: new Date('2101') });
  const app = await after(
    remind,
    times(STREAMS, (at) => placed(streamOf(at))),
    {},
  );
  const { calls } = await meterReads('log.')(async () => {
    expect((await app.timers('mailer', { limit: STREAMS })).items).toHaveLength(STREAMS);
  });
  expect(calls).toBeLessThan(STREAMS / 10);
});
