import Table from 'cli-table3';
import { printable } from './printable.js';

const CELL_CHARACTERS = 80;
const BORDERS = ['top', 'top-mid', 'top-left', 'top-right', 'bottom', 'bottom-mid', 'bottom-left', 'bottom-right'];
const SIDES = ['left', 'left-mid', 'mid', 'mid-mid', 'right', 'right-mid'];
const chars = { ...Object.fromEntries([...BORDERS, ...SIDES].map((name) => [name, ''])), middle: '  ' };
const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };

/** Aligned columns without borders. Those of numbers are set to the right. */
export function table(head: readonly string[], rows: readonly (readonly unknown[])[]): string {
  const colAligns = head.map((_, at) => (rows.every((row) => typeof (row[at] ?? 0) === 'number') ? 'right' : 'left'));
  const laidOut = new Table({ head: head.map(printable), chars, style, colAligns });
  for (const row of rows) laidOut.push(row.map(cell));
  return laidOut.toString().replace(/ +$/gm, '');
}

/** A user's value, cut to fit a column. */
export function brief(value: unknown): unknown {
  const characters = [...textOf(value)];
  return characters.length > CELL_CHARACTERS ? `${characters.slice(0, CELL_CHARACTERS - 1).join('')}…` : value;
}

function cell(value: unknown): string {
  return printable(textOf(value));
}

/** Text is quoted where its ends would not show. */
function textOf(value: unknown): string {
  if (value === undefined) return '';
  if (value instanceof Date) return value.toISOString();
  return typeof value === 'string' && value !== '' && value.trim() === value ? value : JSON.stringify(value);
}
