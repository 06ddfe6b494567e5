import { testAnyDefinition } from './any-definition.js';

testAnyDefinition({
  embedded: Number(process.env.RUNS ?? 15),
  mongodb: Number(process.env.RUNS ?? 4),
  azure: Number(process.env.RUNS ?? 4),
});
