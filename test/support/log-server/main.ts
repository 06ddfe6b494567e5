// npm run test-log -- --port 2113. Prints its URL once it listens.
import { parseArgs } from 'node:util';
import { controlsOf, type Controls } from './controls.js';
import { LogServer } from './log-server.js';

const { values } = parseArgs({ options: { port: { type: 'string', default: '0' } } });
const server = await LogServer.start({ port: Number(values.port) });
console.log(server.url);

// Started by a test, it goes when that test's process does.
process.on('disconnect', () => server.stop());

const controls = controlsOf(server);
process.on('message', ([name, ...args]: [keyof Controls, ...unknown[]]) => {
  process.send?.({ result: Reflect.apply(controls[name], undefined, args) });
});
