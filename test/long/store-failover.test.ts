import { setTimeout } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { bump, checkpoints, everything, getOne, numbered, rows, tables } from '../store/fixtures.js';
import { startReplicaSet, withDatabase } from '../support/mongodb-servers.js';
import { mongodb } from '../support/stores.js';

describe('the MongoDB store on servers of its own', () => {
  it('rides out failovers and loses no commit, though the URL says w=1&readPreference=secondary', async () => {
    const set = await startReplicaSet(3);
    onTestFinished(() => set.stop());
    const store = await mongodb.open(`${withDatabase(set.url, 'test')}&w=1&readPreference=secondary`);
    onTestFinished(() => store.close());
    await store.createTables(tables);

    let isStriking = true;
    const strike = async () => {
      for (let round = 0; round < 3; round++) {
        await setTimeout(500);
        await set.stepDown();
        await setTimeout(500);
        const primary = await set.primary();
        await primary.kill();
        await set.primary();
        await primary.restart();
      }
    };
    const countUp = async (key: string, rowsEach: number) => {
      let version = 0;
      while (isStriking) {
        const writes = [{ table: rows, inserts: numbered(rowsEach, `${key}/${version}/`) }];
        expect(await store.commit({ guards: [bump(version || 'absent', key)], writes })).toBe('committed');
        expect(await getOne(store, checkpoints, key)).toEqual({ version: ++version });
      }
      return version * rowsEach;
    };
    const [, ...written] = await Promise.all([
      strike().finally(() => (isStriking = false)),
      countUp('lone', 0),
      countUp('small', 1),
      countUp('large', 300),
    ]);
    expect(await store.count(rows, everything)).toBe(written.reduce((sum, count) => sum + count));
  });

  it.each([388, 290])('reports the server code %i as too-large', async (errorCode) => {
    const set = await startReplicaSet();
    onTestFinished(() => set.stop());
    const store = await mongodb.open(set.url);
    onTestFinished(() => store.close());
    await store.createTables(tables);
    const data = { failCommands: ['update'], errorCode };
    await set.members[0]!.command({ configureFailPoint: 'failCommand', mode: { times: 1 }, data });

    const batch = { guards: [bump('absent')], writes: [{ table: rows, updates: numbered(300) }] };
    await expect(store.commit(batch)).rejects.toMatchObject({ code: 'too-large' });
    expect(await store.commit(batch)).toBe('committed');
  });
});
