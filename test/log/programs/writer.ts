// Sends commands from several callers until it is told to stop, and tells of each one's outcome.
import { createApp } from 'indextable';
import { commandsOnly } from '../../support/domain.js';

const { store, callers, hotStream }: { store: string; callers: number; hotStream?: string } = JSON.parse(
  process.argv[2]!,
);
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
  }
}
for (let caller = 0; caller < callers; caller++) void call();
