import { expect, test } from 'vitest';
import { cliOn, fromLines, registered, SHOP, toLines } from '../cli/cli.js';
import market, { moved } from '../cli/market.config.js';
import { collect, openApp } from '../support/apps.js';
import { added, domain } from '../support/domain.js';
import { expectError } from '../support/outcomes.js';

test.for(['ADDED', ' Added ', 'added', 'Aded'])('the type %j is refused as a slip for Added', async (type) => {
  const app = await openApp(domain);
  await expectError(app.import([{ ...added('a'), type }]), 'invalid-input', /Event 1: .*Did you mean "Added"/);
  expect(await app.import([{ ...added('a'), type }], { unchecked: true })).toMatchObject({
    unknownTypes: { [type]: 1 },
  });
});

test.for(['Counter-a', ' counter-a'])('the stream %j is refused as a slip for counter-a', async (stream) => {
  const app = await openApp(domain);
  await expectError(app.import([{ ...added('a'), stream }]), 'invalid-input', 'start with "counter-"');
});

test('a slip is refused also for a projection that is only joined', async () => {
  const [app, event] = [await openApp(market), moved('1', 'Lyon')];
  await expectError(app.import([{ ...event, type: 'moved' }]), 'invalid-input', 'Did you mean "Moved"');
  await expectError(app.import([{ ...event, stream: 'Buyer-1' }]), 'invalid-input', 'start with "buyer-"');
});

test('other types that nothing reads are counted', async () => {
  const cli = cliOn(SHOP);
  const other = (stream: string, type: string) => ({ stream, type, data: {} });
  const stdin = toLines([
    registered(1),
    other('user-1', 'Audited'),
    other('user-2', 'Audited'),
    other('film-1', 'UserRegistered'),
  ]);
  const unknownTypes = { Audited: 2, UserRegistered: 1 };
  expect(await cli.json(['import', '--dry-run'], { stdin })).toEqual({ checked: 4, unknownTypes });
  expect(await cli.text(['import'], { stdin })).toMatch(/Imported 4 events.*Nothing in the app reads.*Audited +2/s);
});

test('rows import as SQL databases dump them', async () => {
  const { stream, type, data } = registered(1);
  const rows = [
    { id: 1, stream, type, data, metadata: null, version: null, recorded_at: '2024-01-31 09:30:00.123456+00' },
    {
      ID: 2,
      Stream: stream,
      Type: type,
      Data: JSON.stringify(data),
      metadata: '{"by":"ada"}',
      recordedat: '2024-01-31 15:00:00.123+05:30',
    },
    { id: null, stream, type, data, recordedAt: '2024-01-31 09:30:00.123 UTC' },
  ];
  const cli = cliOn(SHOP);
  await cli.load(rows);
  const event = { stream, type, data, id: expect.any(String), recordedAt: '2024-01-31T09:30:00.123Z' };
  expect(fromLines(await cli.text(['export']))).toEqual([event, { ...event, metadata: { by: 'ada' } }, event]);
  expect(await cli.load(rows.slice(0, 2))).toMatchObject({ count: 0, skipped: 2 });
});

test('text that looks like JSON stays text where the schema takes text', async () => {
  const app = await openApp(domain);
  await app.import([{ stream: 'counter-a', type: 'Noted', data: '{"a":1}' }]);
  expect(await collect(app.export())).toMatchObject([{ data: '{"a":1}' }]);
});
