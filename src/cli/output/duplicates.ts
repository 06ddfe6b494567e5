import type { Duplicate } from '../../commands/unique-rules.js';
import { counted } from '../../text/wording.js';
import { brief, table } from './table.js';

const LISTED = 100;

export function duplicateLines(duplicates: readonly Duplicate[]): string[] {
  if (duplicates.length === 0) return [];
  const rows = duplicates
    .slice(0, LISTED)
    .map((each) => [each.aggregate, each.rule, brief(each.key), brief(each.streams)]);
  return [
    `${counted(duplicates.length, 'unique key is', 'unique keys are')} held more than once. Only commands can mend that:`,
    table(['aggregate', 'rule', 'key', 'streams'], rows),
  ];
}
