// A process with the tallies projection. What it does comes as JSON in the first argument.
import { createApp } from 'indextable';
import type { Script } from '../children.js';
import { add, talliesWith } from '../tallies.js';

const { options, variant, trap }: Script = JSON.parse(process.argv[2]!);
process.on('disconnect', () => process.exit(1));

let isArmed = trap !== undefined;
const onAmount = (amount: number) => {
  if (!isArmed || amount !== trap?.amount) return;
  isArmed = false;
  process.kill(process.pid, trap.signal);
};

const app = await createApp(talliesWith({ ...variant, onAmount }), options);
process.on('message', (order) => void (order === 'rebuild' ? app.rebuild('tallies') : app.import([add('child')])));
process.send!('ready');
