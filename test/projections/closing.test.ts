import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { collect, openApp, setUps } from '../support/apps.js';
import { added, counter, counters, domain } from '../support/domain.js';
import { expectError, tally, times } from '../support/outcomes.js';

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh, takesInline }) => {
  test('a process ends by itself once its app is closed, and the library has printed nothing', async () => {
    const { store, log } = await fresh();
    const args = [
      '--import',
      'tsx',
      'test/projections/programs/busy-app.ts',
      `${takesInline}`,
      store,
      ...(log ? [log] : []),
    ];
    const output = await promisify(execFile)(process.execPath, args, { timeout: 100_000 });
    expect(output).toEqual({ stdout: '', stderr: '' });
  });

  test('closing finishes the commands under way, and refuses all later work', async () => {
    const options = await fresh();
    const app = await openApp(domain, options);
    const underWay = tally(times(20, () => app.dispatch('Add', { id: 'a' })));
    await Promise.all([app.close(), app.close()]);
    expect(await underWay).toEqual({ ok: 20 });

    const table = app.query(counters);
    const later = [
      ...[app.dispatch('Add', { id: 'a' }), app.load(counter, 'a'), collect(app.read('counter-a'))],
      ...[table.get('a'), table.index.byTotal.list(1, { waitFor: 'latest' }), collect(table.scan())],
      ...[app.import([added('a')]), collect(app.export()), app.rebuild(counters), app.pause(counters)],
    ];
    await Promise.all(later.map((call) => expectError(call, 'closed')));
    expect((await (await openApp(domain, options)).load(counter, 'a')).state).toEqual({ total: 20 });
  });
});
