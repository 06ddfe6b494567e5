import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { runChaos } from './run.js';

const VIOLATIONS_SHOWN = 20;

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const options = new Command('npm run chaos --')
  .description('Strikes real processes with faults, then checks all that they were told against the log.')
  .option('--seed <n>', 'decides the faults and the commands', wholeNumber, randomInt(1_000_000))
  .option('--faults <n>', 'how many', wholeNumber, 100)
  .addOption(new Option('--store <kind>').choices(['mongodb', 'embedded', 'azure']).default('mongodb' as const))
  .addOption(new Option('--log <kind>').choices(['built-in', 'eventstoredb']).default('built-in' as const))
  .option('--deploys', 'also rolls five releases out, and processes back')
  .option('--erasures', 'also enrols people, and erases or redacts them')
  .option('--members <n>', 'of the replica set; with three, one fault in 20 is a failover', wholeNumber, 3)
  .parse()
  .opts();

// Exiting, unlike dying of the signal, also ends the servers.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));

const seconds = () => `${Math.round(process.uptime())} s`;
console.log(`Seed ${options.seed}: ${options.faults} faults, ${options.store} store, ${options.log} log`);
const { violations, folder, ...counts } = await runChaos({
  ...options,
  onFault: ({ kind, victim }, number) => console.log(`${seconds().padStart(6)}  ${number}. ${victim}: ${kind}`),
});
console.log(counts);
for (const violation of violations.slice(0, VIOLATIONS_SHOWN)) console.error(`✗ ${violation}`);
if (violations.length === 0) console.log(`No violation, in ${seconds()}.`);
else console.error(`${violations.length} violations. The journals are in ${folder}`);
process.exitCode = violations.length === 0 ? 0 : 1;
