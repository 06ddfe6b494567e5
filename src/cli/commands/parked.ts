import type { App } from '../../app/app.js';
import type { ParkedEvent, ParkedEvents } from '../../consumers/parking.js';
import { counted } from '../../text/wording.js';
import { EXIT, type ExitCode } from '../exit-codes.js';
import type { CommonOptions } from '../options.js';
import { showEach } from '../output/list.js';
import { brief, table } from '../output/table.js';
import type { Terminal } from '../output/terminal.js';
import { kindOf, withApp } from '../with-app.js';

export async function list(
  terminal: Terminal,
  name: string,
  id: string | undefined,
  options: CommonOptions & { readonly stuck?: boolean },
): Promise<void> {
  const { stuck } = options;
  const count = await withApp(terminal, options, (app, signal) =>
    showEach(
      terminal,
      app.parked(name).list({ id, stuck }),
      (events) => tableOf(events, kindOf(app, name) === 'reaction'),
      signal,
    ),
  );
  terminal.note(`${counted(count, 'event is', 'events are')} ${stuck ? 'stuck' : 'parked'}.`);
}

export async function retry(
  terminal: Terminal,
  name: string,
  id: string | undefined,
  options: CommonOptions,
): Promise<ExitCode> {
  const [result, outlook] = await withApp(terminal, options, (app) => unpark(app, name, (parked) => parked.retry(id)));
  await terminal.show(result, () => outlook);
  return result.parked === 0 ? EXIT.ok : EXIT.no;
}

export async function discard(
  terminal: Terminal,
  name: string,
  id: string,
  position: string,
  options: CommonOptions,
): Promise<void> {
  const [result, outlook] = await withApp(terminal, options, (app) =>
    unpark(app, name, (parked) => parked.discard(id, position)),
  );
  await terminal.show(result, () => `${result.discarded ? 'Discarded one event' : 'Already discarded'}. ${outlook}`);
}

/** Gives the result, and says what is left. A reaction's events have not run yet, and may be parked again. */
async function unpark<Result extends { parked: number }>(
  app: App,
  name: string,
  work: (parked: ParkedEvents) => Promise<Result>,
): Promise<[Result, string]> {
  const result = await work(app.parked(name));
  const left = `${counted(result.parked, 'event is', 'events are')} still parked.`;
  const next = 'A worker runs any that were released, and "indextable status" shows how that goes.';
  return [result, kindOf(app, name) === 'reaction' ? `${left} ${next}` : left];
}

/** A reaction parks by stream, so its ids would only repeat the streams. */
function tableOf(events: readonly ParkedEvent[], isByStream: boolean): string {
  const from = isByStream ? 1 : 0;
  const rows = events.map(({ id, type, stream, revision, position, error }) => [
    ...[brief(id), brief(type), brief(stream), revision, position, error ?? 'waits behind an earlier one'],
  ]);
  return table(
    ['id', 'type', 'stream', 'revision', 'position', 'error'].slice(from),
    rows.map((row) => row.slice(from)),
  );
}
