import { onTestFinished } from 'vitest';
import { around } from '../support/store-spies.js';

/** Scans of the tables whose names end in the text wait until `open`. */
export function gateScans(table: string): { reached: Promise<void>; open: () => void } {
  let [reach, open] = [() => {}, () => {}];
  const reached = new Promise<void>((resolve) => (reach = resolve));
  const opened = new Promise<void>((resolve) => (open = resolve));
  around('scan', (proceed, { name }) => (name.endsWith(table) ? (reach(), opened.then(proceed)) : proceed()));
  onTestFinished(open);
  return { reached, open };
}

/** A build of this generation stops before it folds anything. */
export const gateBuild = (generation: number) => gateScans(`.g${generation}.notes`);

/** The fill of this annex stops once it has read its first rows. */
export const gateFill = (annex: number) => gateScans(`.journal.${annex}`);
