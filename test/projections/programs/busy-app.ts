import { createApp, defineApp } from 'indextable';
import { added, counter, counters, countersWith, UNLUCKY, user, users, usersWith } from '../../support/domain.js';

// Closes an app in the midst of all kinds of work and trouble. The process should then end by itself, in silence.

const [takesInline, store, log] = process.argv.slice(2);
const projections = [usersWith({ inline: takesInline === 'true' }), countersWith({ partitions: 16 })];
const app = await createApp(defineApp({ aggregates: [user, counter], projections }), { store, log });

const { signal } = new AbortController();
const patient = { waitFor: 'latest', timeout: 600_000, signal };
for (let n = 0; n < 20; n++) app.query(users).index.byEmail.watch([], patient).subscribe();
await app.dispatch('Register', { id: 'ada', email: 'a@x' });
await app.import([added('a', UNLUCKY)]);
await Promise.allSettled(Array.from({ length: 20 }, () => app.query(counters).get('a', patient)));
await app.query(users).scan(patient)[Symbol.asyncIterator]().next();
await app.export()[Symbol.asyncIterator]().next();

const unfinished = Promise.allSettled([
  app.query(users).get('ada', { ...patient, waitFor: 't99999999999999999999' }),
  app.rebuild(users),
  app.verify(users),
]);
const underWay = app.dispatch('Add', { id: 'b' });
await app.close();
await Promise.all([unfinished, underWay]);

setTimeout(() => {
  console.error('Still alive:', process.getActiveResourcesInfo());
  process.exit(1);
}, 3_000).unref();
