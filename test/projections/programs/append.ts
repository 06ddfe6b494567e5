import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { commandsOnly } from '../../support/domain.js';
import { createWrappedApp, type Interceptor } from '../../support/wrapped-app.js';

// Says when it is ready and, once its parent lets go, adds four times to each of five counters.

const [store, pace] = process.argv.slice(2);

const slowCommits: Interceptor = (method, real, args) =>
  method === 'commit' ? setTimeout(30).then(() => real(...args)) : real(...args);

const app = await createWrappedApp(commandsOnly, { store }, pace === 'slow' ? { store: slowCommits } : {});
process.send!('ready');
await once(process, 'disconnect');
for (let n = 0; n < 20; n++) await app.dispatch('Add', { id: `${n % 5}` });
await app.close();
