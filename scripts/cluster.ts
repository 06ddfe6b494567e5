import { once } from 'node:events';
import { startCluster, withDatabase } from '../test/support/mongodb-servers.js';

const interrupted = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
const port = process.argv[2] === undefined ? undefined : Number(process.argv[2]);

console.log('Starting three shards behind mongos…');
const cluster = await startCluster({ port });
console.log(`Ready. Ctrl-C stops the cluster and deletes its data.\n`);
console.log(`export INDEXTABLE_STORE=${withDatabase(cluster.url, 'indextable')}`);

await interrupted;
await cluster.stop();
