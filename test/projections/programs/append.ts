import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { createApp } from 'indextable';
import type { Store } from '../../../src/store/store.js';
import { commandsOnly } from '../../support/domain.js';

// Says when it is ready and, once its parent lets go, adds four times to each of five counters.

const [store, pace] = process.argv.slice(2);

if (pace === 'slow') {
  const { EmbeddedStore } = await import('../../../src/store/embedded/embedded-store.js');
  const { MongoDbStore } = await import('../../../src/store/mongodb/mongodb-store.js');
  for (const prototype of [EmbeddedStore.prototype, MongoDbStore.prototype] as Store[]) {
    const { commit } = prototype;
    prototype.commit = function (batch) {
      return setTimeout(30).then(() => commit.call(this, batch));
    };
  }
}

const app = await createApp(commandsOnly, { store });
process.send!('ready');
await once(process, 'disconnect');
for (let n = 0; n < 20; n++) await app.dispatch('Add', { id: `${n % 5}` });
await app.close();
