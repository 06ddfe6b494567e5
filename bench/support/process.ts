import { joinTheOthers } from './processes.js';

joinTheOthers();
const [name, ...args] = JSON.parse(process.argv[3]!) as [string, ...unknown[]];
const result: unknown = await (await import(process.argv[2]!))[name](...args);
process.send!(result, () => process.disconnect());
