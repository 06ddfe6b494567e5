// Ada changes her email twice over: once with an index that a worker keeps, and once with an inline one.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { createApp, defineApp, defineProjection } from 'indextable';
import { events, profile } from './events.js';
import { user, users } from './users.js';

const inlineUsers = defineProjection({
  name: 'inlineUsers',
  version: 1,
  events,
  category: 'user',
  row: profile,
  on: {
    UserRegistered: (_, { data }) => data,
    EmailChanged: (row, { data }) => row && { ...row, email: data.email },
    UserDeleted: () => null,
  },
  indexes: { byEmail: { key: 'email', caseless: true, unique: true } },
  inline: true, // Its rows and entries commit with the events.
});

const [OLD, NEW] = ['ada@example.com', 'ada@new.example.com'];
const say = (step: string, found?: { row: { name: string } }): void =>
  console.log(`  ${step}: ${found?.row.name ?? 'nobody'}`);

const store = await mkdtemp(join(tmpdir(), 'indextable-ada-'));
const app = await createApp(defineApp({ aggregates: [user], projections: [users, inlineUsers] }), { store });
try {
  const byWorker = app.query(users).index.byEmail;
  const inline = app.query(inlineUsers).index.byEmail;
  await app.dispatch('RegisterUser', { userId: 'u1', email: OLD, name: 'Ada', city: 'London' });
  await byWorker.get(OLD, { waitFor: 'latest', timeout: 60_000 });

  // A worker is usually milliseconds behind. Pausing both projections' workers holds that moment still.
  await Promise.all([app.pause(users), app.pause(inlineUsers)]);
  const { position } = await app.dispatch('ChangeEmail', { userId: 'u1', email: NEW });
  console.log(`The workers are paused, and Ada changes ${OLD} to ${NEW}.`);

  console.log('Inline:');
  say('the new address, at once', await inline.get(NEW));
  say('the old address, at once', await inline.get(OLD));

  console.log('Kept by a worker:');
  say('the new address, at once', await byWorker.get(NEW));
  say('the old address, at once', await byWorker.get(OLD));
  const waiting = byWorker.get(NEW, { waitFor: position, timeout: 60_000 });
  console.log(
    `  with waitFor: ${await Promise.race([waiting.then(() => 'answered'), setTimeout(500, 'still waiting')])}`,
  );
  await app.resume(users);
  say('with waitFor, once the worker resumes', await waiting);
  say('the old address, by then', await byWorker.get(OLD));
} finally {
  await app.close();
  await rm(store, { recursive: true });
}
