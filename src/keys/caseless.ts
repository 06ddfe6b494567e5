import { caseFold } from 'unicode-case-folding';
import type { Scalar } from '../values/plain-data.js';

const ASCII = /^[ -~]*$/;

/** Unicode's canonical caseless form. Stored keys depend on the folding table, so its package is pinned. */
export function caseless<Part extends Scalar>(part: Part): Part | string {
  if (typeof part !== 'string') return part;
  return ASCII.test(part) ? part.toLowerCase() : caseFold(part.normalize('NFD')).normalize('NFD');
}
