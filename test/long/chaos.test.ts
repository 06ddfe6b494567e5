import { expect, test } from 'vitest';
import type { ChaosOptions } from '../chaos/run.js';
import { expectToSurvive } from '../chaos/survival.js';

/** Prints the counts that docs/guarantees.md gives. */
async function survive(options: ChaosOptions) {
  const report = await expectToSurvive(options);
  console.log(JSON.stringify(report));
  return report;
}

test('500 faults, 25 of them failovers of three members, lose, double and reorder nothing', async () => {
  const { notes } = await survive({ seed: 7, faults: 500, store: 'mongodb', log: 'built-in', members: 3 });
  for (const count of [notes.owner, notes.listing, notes.rebuilt, notes.verified]) expect(count).toBeGreaterThan(0);
});

test('nor do 500 faults with the eventstoredb log', async () => {
  await survive({ seed: 7, faults: 500, store: 'embedded', log: 'eventstoredb', members: 1 });
});

test('nor do 200 faults on Azure Table Storage', async () => {
  await survive({ seed: 11, faults: 200, store: 'azure', log: 'built-in', members: 1 });
});

test.for([
  { store: 'embedded', log: 'built-in' },
  { store: 'mongodb', log: 'eventstoredb' },
] as const)('nor do 60 faults on the $store store with the $log log', async (setting) => {
  await survive({ seed: 8, faults: 60, members: 1, ...setting });
});

test.for([
  { store: 'mongodb', log: 'built-in', faults: 300 },
  { store: 'embedded', log: 'eventstoredb', faults: 100 },
] as const)('$faults faults amid deploys and rollbacks end unaided in a replay, with the $log log', async (setting) => {
  const { faults, failures } = await survive({ seed: 9, members: 1, deploys: true, ...setting });
  for (const count of [faults.deploy, faults.rollback, failures['invalid-event']]) expect(count).toBeGreaterThan(0);
});

test.for([
  { store: 'mongodb', log: 'built-in', faults: 150, deploys: false },
  { store: 'embedded', log: 'built-in', faults: 90, deploys: true },
  { store: 'embedded', log: 'eventstoredb', faults: 100, deploys: false },
] as const)('no erased value comes back in $faults faults, on the $store store with the $log log', async (setting) => {
  const { notes, erasure } = await survive({ seed: 10, members: 1, erasures: true, ...setting });
  const { redactions, ...counts } = erasure;
  for (const count of [notes.amended, ...Object.values(counts)]) expect(count).toBeGreaterThan(0);
  if (setting.log === 'built-in') expect(redactions).toBeGreaterThan(0);
  expect(notes.shown).toBeGreaterThan(setting.faults);
});
