// A process whose reactions write their calls to a file. Its script comes as JSON in the first argument.
import { EventEmitter, once } from 'node:events';
import { openSync, writeSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { createApp, type App } from 'indextable';
import { tickersWith, type Mark, type Order, type Script } from './tickers.js';

const { name, store, file, slowMs }: Script = JSON.parse(process.argv[2]!);
const orphaned = () => process.exit(1);
process.on('disconnect', orphaned);

// Every process appends to the one file, so its lines are in the order of their happening.
const descriptor = openSync(file, 'a');
const write = (mark: Mark) => writeSync(descriptor, `${JSON.stringify(mark)}\n`);
const pace = new EventEmitter().setMaxListeners(0);
let slowFrom = 0;

const config = tickersWith(async (reaction, stream, nth) => {
  write({ process: name, reaction, stream, step: `begin ${nth}` });
  if (nth < slowFrom) await setTimeout(nth % 4);
  else await once(pace, 'change', { signal: AbortSignal.timeout(slowMs) }).catch(() => undefined);
  write({ process: name, reaction, stream, step: `end ${nth}` });
});

let app: Pick<App, 'close'> | undefined;
process.on('message', async (order: Order) => {
  if (order === 'join') app = await createApp(config, { store });
  else if (order === 'close') await app?.close();
  else {
    slowFrom = order.slowFrom;
    pace.emit('change');
  }
  process.send!('done');
});
process.send!('ready');
