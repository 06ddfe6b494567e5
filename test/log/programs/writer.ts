// Sends commands from several callers until it is killed, and tells of each one's outcome.
import { setTimeout } from 'node:timers/promises';
import { createApp } from 'indextable';
import { commandsOnly } from '../../support/domain.js';
import type { Job } from '../writers.js';

const { store, callers, hotStream, pauseMs }: Job = JSON.parse(process.argv[2]!);
process.on('disconnect', () => process.exit(1));
const app = await createApp(commandsOnly, { store });

let serial = 0;
async function call() {
  for (;;) {
    const id = `${process.pid}.${serial++}`;
    const sent = hotStream
      ? app.dispatch('Add', { id: hotStream }, { metadata: { by: process.pid } })
      : app.dispatch('Register', { id, email: `${id}@x` });
    const { code } = await sent.then(
      () => ({ code: 'ok' }),
      (error) => error,
    );
    process.send!({ id, code });
    if (pauseMs) await setTimeout(pauseMs);
  }
}
for (let caller = 0; caller < callers; caller++) void call();
