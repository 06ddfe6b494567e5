import { IndexTableError } from '../../errors.js';
import { counted, formatCount } from '../../text/wording.js';
import { EventChecker } from '../../transfer/event-checker.js';
import type { Imported } from '../../transfer/importer.js';
import { ERASURE, toPortableEvent, type PortableEvent } from '../../transfer/portable-event.js';
import { parseJson } from '../../values/parse-json.js';
import { isRecord } from '../../values/plain-data.js';
import { InputFile } from '../input/input-file.js';
import { readLines } from '../input/read-lines.js';
import { checkStreamName } from '../input/stream-names.js';
import { loadConfig } from '../load-config.js';
import type { CommonOptions } from '../options.js';
import { duplicateLines } from '../output/duplicates.js';
import { withProgress, type Step } from '../output/progress.js';
import { brief, table } from '../output/table.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

interface Options extends CommonOptions {
  readonly unchecked?: boolean;
  readonly dryRun?: boolean;
}

export async function importEvents(terminal: Terminal, file: string, options: Options): Promise<void> {
  const config = await loadConfig(options.config);
  const checker = new EventChecker(config.definition, options.unchecked);
  const input = await InputFile.open(file, terminal.io);
  try {
    let [total, erasures] = [0, 0];
    await withProgress(terminal, async (report) => {
      for await (const { number, text } of readLines(input.read())) {
        if (total === 0 && (text.startsWith('[') || text === '{')) {
          const problem = `expected one event to a line. For a JSON array, pipe it through jq -c '.[]'; for indented JSON, jq -c`;
          throw new IndexTableError('invalid-input', `Line ${number}: ${problem}`);
        }
        const label = `Line ${number}`;
        const given = parseJson(label, text);
        if (isRecord(given) && given.type === ERASURE) {
          checkStreamName(number, toPortableEvent(label, given).stream);
          erasures++;
        } else checker.check(label, given);
        report({ label: 'Checking', done: ++total });
      }
    });
    if (options.dryRun) {
      const unknownTypes = checker.unknownTypes.size > 0 ? Object.fromEntries(checker.unknownTypes) : undefined;
      const checked = total - erasures;
      return await terminal.show({ checked, ...(erasures > 0 && { erasures }), unknownTypes }, () => [
        `Checked ${counted(checked, 'event')}. Nothing was written.`,
        ...(erasures > 0 ? [`The input names ${counted(erasures, 'erased stream')}, which an import erases.`] : []),
        ...unknownTypeLines(unknownTypes),
      ]);
    }
    const imported = await withApp(
      terminal,
      options,
      // Each event has just been checked against its schema.
      (app, signal) =>
        withProgress(terminal, (report) => app.import(eventsOf(input, total, report), { unchecked: true, signal })),
      { config, create: true },
    );
    await terminal.show(imported, () => summaryOf(imported));
  } finally {
    await input.close();
  }
}

/** An event without an id gets the same one whenever this input is imported, so that a second run skips it. */
async function* eventsOf(input: InputFile, total: number, report: (step: Step) => void): AsyncGenerator<PortableEvent> {
  const hash = input.hash();
  let done = 0;
  for await (const { number, text } of readLines(input.readAgain())) {
    const event = toPortableEvent(`Line ${number}`, JSON.parse(text));
    yield { ...event, id: event.id ?? `${hash}:${number}` };
    report({ label: 'Importing', done: ++done, total });
  }
}

function summaryOf(imported: Imported): string[] {
  const { count, skipped, ofErased = 0, erasures, duplicates, unclaimed, unknownTypes } = imported;
  const reasons = [
    skipped > ofErased && `${formatCount(skipped - ofErased)} that the log already had`,
    ofErased > 0 && `${formatCount(ofErased)} of erased streams`,
  ].filter(Boolean);
  const rest = skipped > 0 ? `, and skipped ${reasons.join(' and ')}` : '';
  const unreadable = unclaimed && [
    `These streams have events that their aggregate cannot read, so it refuses their commands: ${JSON.stringify(unclaimed)}`,
    'The unique keys in those events are claimed once it can.',
  ];
  return [
    `Imported ${counted(count, 'event')}${rest}.`,
    ...(erasures ? [`The input names ${counted(erasures, 'erased stream')}, now erased here too.`] : []),
    ...unknownTypeLines(unknownTypes),
    ...(unreadable ?? []),
    ...duplicateLines(duplicates),
  ];
}

function unknownTypeLines(counts: Imported['unknownTypes']): string[] {
  if (!counts) return [];
  const rows = Object.entries(counts).map(([type, count]) => [brief(type), count]);
  return ['Nothing in the app reads these types in their streams:', table(['type', 'events'], rows)];
}
