import { expect } from 'vitest';
import { runChaos, type ChaosOptions } from './run.js';

/** A run in which nothing got done would have no violation either. */
export async function expectToSurvive(options: ChaosOptions) {
  const report = await runChaos(options);
  expect(report.violations.slice(0, 20), `The journals are in ${report.folder}`).toEqual([]);
  expect(report.events).toBeGreaterThan(60 + options.faults);
  expect(report.notes.row).toBeGreaterThan(options.faults);
  // On Azurite a joined projection is mostly further behind than a read waits. Its tables are compared in the end.
  if (options.store !== 'azure') expect(report.notes.joined).toBeGreaterThan(options.faults);
  expect(report.notes.untidyClose ?? 0).toBeLessThanOrEqual(options.faults / 50);
  return report;
}
