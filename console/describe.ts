import type { IndexOutline, JoinOutline, TotalsOutline } from '../src/http/operations/definitions.js';
import type { Condition } from '../src/projections/paths/conditions.js';
import { keyText } from './format.js';

export function describeIndex({ key, sort, where, copy, caseless, unique }: IndexOutline): string {
  return traits(
    `By ${key.join(', ')}`,
    sort.length > 0 && `sorted by ${sort.join(', ')}`,
    ...where.map(describeCondition),
    caseless && 'caseless',
    unique && 'unique',
    copy === 'keys' ? 'keys only' : `copies ${copy === 'all' ? 'the whole row' : copy.join(', ')}`,
  );
}

export function describeTotals({ name, key, sum, where }: TotalsOutline): string {
  return traits(
    `Totals ${name}: ${key.length > 0 ? `by ${key.join(', ')}` : 'of all rows'}`,
    sum.length > 0 && `sums ${sum.join(', ')}`,
    ...where.map(describeCondition),
  );
}

export function describeJoin({ name, from, by, copy }: JoinOutline): string {
  return traits(`Join ${name}: from ${from} by ${by}`, copy.length > 0 && `copies ${copy.join(', ')}`);
}

export function describeCondition(condition: Condition): string {
  const where = `where ${condition.field}`;
  if ('value' in condition) return `${where} is ${keyText(condition.value)}`;
  if ('not' in condition) return `${where} is not ${keyText(condition.not)}`;
  if ('in' in condition) return `${where} is one of ${[condition.in].flat().map(keyText).join(', ')}`;
  if ('all' in condition) return `${where} has all of ${[condition.all].flat().map(keyText).join(', ')}`;
  const { from, to } = condition;
  const bounds = [from !== undefined && `at least ${keyText(from)}`, to !== undefined && `below ${keyText(to)}`];
  return `${where} is ${bounds.filter(Boolean).join(' and ')}`;
}

function traits(...all: (string | false)[]): string {
  return all.filter(Boolean).join(' · ');
}
