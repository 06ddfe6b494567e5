import { randomUUID } from 'node:crypto';
import { openStore } from '../../../src/app/open-adapters.js';
import { bump, checkpoints, getOne, rows, tables } from '../fixtures.js';

const [target = '', times] = process.argv.slice(2);
const store = await openStore(target, { processId: randomUUID() });
await store.createTables(tables);
// Left subscribed: closing must let the process end all the same.
store.changes(checkpoints).subscribe();

for (let done = 0; done < Number(times);) {
  const version = (await getOne(store, checkpoints, 'counter'))?.version as number | undefined;
  const writes = [{ table: rows, inserts: [{ key: randomUUID(), value: {} }] }];
  if ((await store.commit({ guards: [bump(version ?? 'absent')], writes })) === 'committed') done++;
}
await store.close();
