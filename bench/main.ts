import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { startReplicaSet, withDatabase } from '../test/support/mongodb-servers.js';
import { countRequests } from './azure/count-requests.js';
import { contests, groups, OURS } from './contests.js';
import { runContest, type Result } from './run-contest.js';
import { isRate, withDb } from './support/trial.js';
import { timeFeatures } from './width/features.js';

// npm run bench -- [--runs 3] [goals | logs | scale | derived | reactions | erasure | large | shapes | costs | features | azure | the name of one row]...

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '3' } },
});
const wanted = positionals.length > 0 ? positionals : ['goals', 'logs', 'scale', 'derived', 'reactions', 'erasure'];
const chosen = wanted.flatMap((name) => {
  const found = ['features', 'azure'].includes(name)
    ? []
    : (groups[name] ?? contests.find((contest) => contest.name === name));
  if (found) return found;
  throw new Error(
    `Choose from: ${[...Object.keys(groups), 'features', 'azure', ...contests.map((each) => each.name)].join(', ')}`,
  );
});

const server = process.env.MONGODB_URL ? undefined : await startReplicaSet(1, { cacheGB: 4 });
try {
  const url = withDatabase(process.env.MONGODB_URL ?? server!.url, 'bench_indextable');
  const { version } = await withDb(url, (db) => db.admin().serverInfo());
  const results: Result[] = [];
  for (const contest of chosen) results.push(await runContest(contest, url, Number(values.runs)));
  console.log(`\n${cpus().length} × ${cpus()[0]?.model}, Node ${process.version}, MongoDB ${version}\n`);
  if (results.length > 0)
    console.log(
      [
        '| Work | indextable | Against | Ratio | Floor | Goal |',
        '|---|---|---|---|---|---|',
        ...results.map(lineOf),
      ].join('\n'),
    );
  if (wanted.includes('features')) await timeFeatures(url, Number(values.runs));
  if (wanted.includes('azure')) await countRequests();
} finally {
  await server?.stop();
}

function lineOf({ contest, medians, note, ratio }: Result): string {
  const { title, unit, floor, goal } = contest;
  const amount = (value: number) => value.toLocaleString('en', { maximumSignificantDigits: 3 });
  const others = Object.entries(medians).flatMap(([name, value]) => (name === OURS ? [] : `${name}: ${amount(value)}`));
  const verdict = (target?: number) => {
    if (target === undefined || ratio === undefined) return '';
    return `${target}× ${(isRate(contest) ? ratio >= target : ratio <= target) ? 'met' : 'missed'}`;
  };
  const ours = `${amount(medians[OURS]!)} ${unit}${note ? `, ${note}` : ''}`;
  const compared = ratio === undefined ? '' : `${ratio.toPrecision(3)}×${unit === 'ms' ? ' as long' : ''}`;
  return `| ${[title, ours, others.join('; '), compared, verdict(floor), verdict(goal)].join(' | ')} |`;
}
