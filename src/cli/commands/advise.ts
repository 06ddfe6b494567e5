import type { Advice, IndexAdvice } from '../../advise/advice.js';
import { STRATEGIES } from '../../advise/strategies.js';
import { counted, formatCount, formatShare } from '../../text/wording.js';
import { EXIT, type ExitCode } from '../exit-codes.js';
import type { CommonOptions } from '../options.js';
import { withProgress } from '../output/progress.js';
import { brief, table } from '../output/table.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

interface Options extends CommonOptions {
  readonly field?: string[];
  readonly strict?: boolean;
}

const KEYS_SHOWN = 5;
const STRATEGY_NAMES = { keys: 'keys only', fields: 'some fields', all: 'whole row' };

export async function advise(
  terminal: Terminal,
  projection: string,
  index: string | undefined,
  options: Options,
): Promise<ExitCode> {
  const advice = await withApp(terminal, options, (app, signal) =>
    withProgress(terminal, (report) => {
      report({ label: `Measuring ${projection}` });
      return app.advise(projection, { index, field: options.field, signal });
    }),
  );
  await terminal.show(advice, () => linesOf(advice));
  return options.strict && advice.indexes.some(({ flags }) => flags.length > 0) ? EXIT.no : EXIT.ok;
}

function linesOf({ projection, rows, bytes, scanMs, events, indexes }: Advice): string[] {
  const history = `${events.sampled ? 'a sample of ' : ''}${counted(events.count, 'event')}`;
  return [
    `${projection}: ${counted(rows, 'row')} in ${counted(bytes, 'byte')}. Writes are measured on ${history}.`,
    ...indexes.flatMap((each) => ['', ...indexLinesOf(each, scanMs)]),
    ...(indexes.length === 0 ? ['It has no index. Try one out with --field.'] : []),
  ];
}

function indexLinesOf(advice: IndexAdvice, scanMs: number): string[] {
  const { index, key, verdict, flags, entries, distribution, lookup, strategies, strategy, native } = advice;
  const about = (isEstimate: boolean): string => (isEstimate ? 'about ' : '');
  const commonest = distribution.commonest.slice(0, KEYS_SHOWN);
  const costs = STRATEGIES.map((each) => [
    STRATEGY_NAMES[each] + (index !== null && each === strategy ? ' (in use)' : ''),
    formatCount(strategies[each].bytes),
    strategies[each].writesPerEvent.toFixed(2),
  ]);
  const body = [
    ...flags.map(({ kind, reason }) => `${kind}: ${reason}`),
    `${counted(entries, 'entry', 'entries')} under ${about(!distribution.exact)}${counted(distribution.distinct, 'key')}.`,
    lookup &&
      `A lookup of ${counted(lookup.rows, 'row')} takes ${about(lookup.estimated)}${lookup.ms.toFixed(2)} ms, and a scan ${scanMs.toFixed(2)} ms.`,
    table(
      ['commonest', 'entries', 'share'],
      commonest.map(({ key, count, share }) => [brief(key), count, formatShare(share)]),
    ),
    table(['strategy', 'bytes', 'writes per event'], costs),
    native.reason,
  ];
  const heading = `${index ?? 'A new index'} on ${key.join(', ')}: ${verdict.replaceAll('-', ' ')}`;
  return [
    heading,
    body
      .filter(Boolean)
      .join('\n\n')
      .replace(/^(?=.)/gm, '  '),
  ];
}
