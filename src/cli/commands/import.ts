import { IndexTableError } from '../../errors.js';
import { counted, formatCount } from '../../text/wording.js';
import { EventChecker } from '../../transfer/event-checker.js';
import type { Imported } from '../../transfer/importer.js';
import { toPortableEvent, type PortableEvent } from '../../transfer/portable-event.js';
import { parseJson } from '../../values/parse-json.js';
import { InputFile } from '../input/input-file.js';
import { readLines } from '../input/read-lines.js';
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
    let total = 0;
    await withProgress(terminal, async (report) => {
      for await (const { number, text } of readLines(input.read())) {
        if (total === 0 && (text.startsWith('[') || text === '{')) {
          const problem = `expected one event to a line. For a JSON array, pipe it through jq -c '.[]'; for indented JSON, jq -c`;
          throw new IndexTableError('invalid-input', `Line ${number}: ${problem}`);
        }
        checker.check(`Line ${number}`, parseJson(`Line ${number}`, text));
        report({ label: 'Checking', done: ++total });
      }
    });
    if (options.dryRun) {
      const unknownTypes = checker.unknownTypes.size > 0 ? Object.fromEntries(checker.unknownTypes) : undefined;
      return await terminal.show({ checked: total, unknownTypes }, () => [
        `Checked ${counted(total, 'event')}. Nothing was written.`,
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

function summaryOf({ count, skipped, duplicates, unclaimed, unknownTypes }: Imported): string[] {
  const rest = skipped > 0 ? `, and skipped ${formatCount(skipped)} that the log already had` : '';
  const unreadable = unclaimed && [
    `These streams have events that their aggregate cannot read, so it refuses their commands: ${JSON.stringify(unclaimed)}`,
    'The unique keys in those events are claimed once it can.',
  ];
  return [
    `Imported ${counted(count, 'event')}${rest}.`,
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
