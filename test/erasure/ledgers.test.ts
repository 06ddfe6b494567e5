import { defineApp } from 'indextable';
import { expect, test } from 'vitest';
import { collect, latest, openApp } from '../support/apps.js';
import { freshLogServer } from '../support/logs.js';
import { eventually, times } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { aggregates, customers, mailer } from './people.js';

const config = defineApp({ aggregates, projections: [customers], reactions: [mailer] });

test.for([true, false])(
  "on EventStoreDB a failure's message goes, and the others stay (workers: %s)",
  async (workers) => {
    const server = await freshLogServer();
    const options = { store: embedded.fresh(), log: server.url };
    const [first, reader] = [await openApp(config, options), await openApp(config, { ...options, workers: false })];
    const parkedIn = async (app: typeof first) => (await app.status()).reactions[0]!.parked;
    await first.dispatch('Note', { id: 'ada', text: 'poison zqxmarker' });
    await eventually(async () => expect(await parkedIn(reader)).toBe(1));
    await Promise.all(times(250, (at) => first.dispatch('Note', { id: String(at), text: 'poison' })));
    await eventually(async () => expect(await parkedIn(first)).toBe(251));
    await first.query(customers).get('ada', latest);
    await first.pause(customers);
    await first.close();

    const app = await openApp(config, { ...options, workers });
    await app.erase('customer-ada');
    server.database.scavenge();

    expect(server.database.records.filter(({ response }) => response.includes('zqxmarker'))).toEqual([]);
    const next = await openApp(config, options);
    for (const each of [reader, next]) expect(await parkedIn(each)).toBe(250);
    expect((await collect(next.parked(mailer).list()))[0]!.error).toContain('Cannot mail');
    await next.resume(customers);
    expect(await next.query(customers).get('ada', latest)).toBeUndefined();
  },
);
