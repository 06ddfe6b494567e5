import { IndexTableError } from '../../errors.js';
import type { RecordedEvent } from '../../events/define-events.js';
import { jsonFormOf } from '../../history/json-form.js';
import { parseAsOf } from '../../history/parse-as-of.js';
import { jsonFormOfStep, type HistoryStep } from '../../history/row-history.js';
import { findNamed } from '../../schemas/check-options.js';
import { counted } from '../../text/wording.js';
import { editsBetween } from '../../values/paths.js';
import { EXIT, type ExitCode } from '../exit-codes.js';
import type { CommonOptions } from '../options.js';
import { showEach } from '../output/list.js';
import { brief, table } from '../output/table.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

export async function events(
  terminal: Terminal,
  stream: string | undefined,
  options: CommonOptions & {
    readonly after?: string;
    readonly type?: string[];
    readonly from?: number;
    readonly asStored?: boolean;
  },
): Promise<ExitCode> {
  const { after, type: types, from, asStored } = options;
  if (stream === undefined ? (from ?? asStored) !== undefined : (after ?? types) !== undefined) {
    throw new IndexTableError(
      'invalid-input',
      '--from and --as-stored are for one stream, and --after and --type for the whole log',
    );
  }
  const count = await withApp(terminal, options, (app, signal) => {
    const read = stream === undefined ? app.readAll({ after, types, signal }) : app.read(stream, { from, asStored });
    return showEach(terminal, mapped(read, jsonFormOf), eventTable, signal);
  });
  terminal.note(`${counted(count, 'event')}.`);
  return count === 0 && stream !== undefined && !from ? EXIT.no : EXIT.ok;
}

export async function history(terminal: Terminal, name: string, id: string, options: CommonOptions): Promise<ExitCode> {
  const count = await withApp(terminal, options, (app, signal) =>
    showEach(terminal, mapped(app.query(name).history(id, { signal }), jsonFormOfStep), stepTable, signal),
  );
  terminal.note(`${counted(count, 'event')}.`);
  return count === 0 ? EXIT.no : EXIT.ok;
}

export async function state(
  terminal: Terminal,
  name: string,
  id: string,
  options: CommonOptions & { readonly asOf?: string },
): Promise<ExitCode> {
  const asOf = parseAsOf(options.asOf);
  const loaded = await withApp(terminal, options, (app) =>
    app.load(findNamed('The app', 'aggregate', app.definition.aggregates, name), id, { asOf }),
  );
  const { state, revision } = loaded;
  await terminal.show(loaded, () =>
    state ? table(['revision', String(revision)], Object.entries(state)) : `No state, at revision ${revision}.`,
  );
  return state ? EXIT.ok : EXIT.no;
}

async function* mapped<Item>(items: AsyncIterable<Item>, convert: (item: Item) => Item): AsyncGenerator<Item> {
  for await (const item of items) yield convert(item);
}

const EVENT_COLUMNS = ['position', 'recorded', 'stream', 'revision', 'type'];

function cellsOf({ position, recordedAt, stream, revision, type }: RecordedEvent): unknown[] {
  return [position, recordedAt, brief(stream), revision, brief(type)];
}

function eventTable(items: readonly RecordedEvent[]): string {
  const rows = items.map((event) => [...cellsOf(event), brief(event.data)]);
  return table([...EVENT_COLUMNS, 'data'], rows);
}

function stepTable(steps: readonly HistoryStep[]): string {
  const rows = steps.map((step) => [...cellsOf(step.event), brief(changeIn(step))]);
  return table([...EVENT_COLUMNS, 'change'], rows);
}

function changeIn({ before, after }: HistoryStep): string {
  if (before && !after) return '(removed)';
  if (after && !before) return `(created) ${JSON.stringify(after)}`;
  const changes = editsBetween(before, after).map(
    ({ path, value }) => `${path.join('.')}: ${JSON.stringify(value) ?? '(removed)'}`,
  );
  return changes.join(', ') || '(none)';
}
