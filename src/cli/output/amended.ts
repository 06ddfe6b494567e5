import type { Amended } from '../../erasure/eraser.js';
import { counted, formatCount } from '../../text/wording.js';
import { table } from './table.js';

const STREAMS_LISTED = 100;

export const WORDS = {
  erase: { verb: 'Erase', doing: 'Erasing', done: 'Erased' },
  redact: { verb: 'Redact', doing: 'Redacting', done: 'Redacted' },
} as const;

export type Kind = keyof typeof WORDS;

/** What an erasure or a redaction would take away. */
export function planLines(kind: Kind, plan: Amended): string[] {
  const { streams, projections } = plan;
  const rows = streams
    .slice(0, STREAMS_LISTED)
    .map(({ stream, events, wasErased }) => [stream, events, wasErased ? 'already erased' : undefined]);
  const unlisted = streams.length - rows.length;
  return [
    table(['stream', `events to ${kind}`, ''], rows),
    ...(unlisted > 0 ? [`and ${formatCount(unlisted)} more: --dry-run --json lists them all.`] : []),
    '',
    `Projections that read ${streams.length === 1 ? 'it' : 'them'}: ${projections.join(', ') || 'none'}`,
    ...droppedLines('These generations would be dropped', plan),
  ];
}

export function outcomeLines(kind: Kind, amended: Amended): string[] {
  const repeated = amended.streams.filter(({ wasErased }) => wasErased).length;
  const rest = repeated > 0 ? ` ${counted(repeated, 'stream was', 'streams were')} already erased.` : '';
  return [
    `${WORDS[kind].done} ${extentOf(amended)}.${rest}`,
    ...droppedLines('These generations were dropped', amended),
  ];
}

/** Such as "12 events of 2 streams". */
export function extentOf({ streams }: Amended): string {
  const events = streams.reduce((sum, each) => sum + each.events, 0);
  return `${counted(events, 'event')} of ${counted(streams.filter(({ wasErased }) => !wasErased).length, 'stream')}`;
}

function droppedLines(heading: string, { dropped }: Amended): string[] {
  if (dropped.length === 0) return [];
  const rows = dropped.map(({ projection, generation }) => [projection, generation]);
  return [`${heading}, as no running code can fold them again:`, table(['projection', 'generation'], rows)];
}
