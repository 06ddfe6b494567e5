import { contendersOf, contests } from './contests.js';

const [contest, contender, url, other] = process.argv.slice(2) as [string, string, string, string];
const measured = await contendersOf(contests.find(({ name }) => name === contest)!)[contender]!(url, other);
process.send!(measured, () => process.disconnect());
