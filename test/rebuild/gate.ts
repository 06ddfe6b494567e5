import { onTestFinished } from 'vitest';
import { around } from '../support/store-spies.js';

/** A build of this generation stops before it folds anything, until `open`. */
export function gateBuild(generation: number): { reached: Promise<void>; open: () => void } {
  let [reach, open] = [() => {}, () => {}];
  const reached = new Promise<void>((resolve) => (reach = resolve));
  const opened = new Promise<void>((resolve) => (open = resolve));
  around('scan', (proceed, { name }) =>
    name.endsWith(`.g${generation}.notes`) ? (reach(), opened.then(proceed)) : proceed(),
  );
  onTestFinished(open);
  return { reached, open };
}
