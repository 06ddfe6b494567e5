import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { openStore } from '../../../src/store/embedded/open-store.js';

const opening = openStore(process.argv[2]!, { processId: randomUUID() });
console.log(
  await opening.then(
    () => 'open',
    ({ message }) => message,
  ),
);
await once(process.stdin.resume(), 'end');
