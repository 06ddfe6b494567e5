import type { ParkedEvent } from '../../consumers/parking.js';
import { counted } from '../../text/wording.js';
import { EXIT, type ExitCode } from '../exit-codes.js';
import type { CommonOptions } from '../options.js';
import { showEach } from '../output/list.js';
import { brief, table } from '../output/table.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

export async function list(terminal: Terminal, projection: string, options: CommonOptions): Promise<void> {
  const count = await withApp(terminal, options, (app, signal) =>
    showEach(terminal, app.parked(projection).list(), tableOf, signal),
  );
  terminal.note(`${counted(count, 'event is', 'events are')} parked.`);
}

export async function retry(
  terminal: Terminal,
  projection: string,
  id: string | undefined,
  options: CommonOptions,
): Promise<ExitCode> {
  const result = await withApp(terminal, options, (app) => app.parked(projection).retry(id));
  await terminal.show(result, () => stillParked(result));
  return result.parked === 0 ? EXIT.ok : EXIT.no;
}

export async function discard(
  terminal: Terminal,
  projection: string,
  id: string,
  position: string,
  options: CommonOptions,
): Promise<void> {
  const result = await withApp(terminal, options, (app) => app.parked(projection).discard(id, position));
  await terminal.show(
    result,
    () => `${result.discarded ? 'Discarded one event' : 'Already discarded'}. ${stillParked(result)}`,
  );
}

function stillParked({ parked }: { parked: number }): string {
  return `${counted(parked, 'event is', 'events are')} still parked.`;
}

function tableOf(events: readonly ParkedEvent[]): string {
  return table(
    ['id', 'type', 'stream', 'revision', 'position', 'error'],
    events.map(({ id, type, stream, revision, position, error }) => [
      ...[brief(id), brief(type), brief(stream), revision, position, error ?? 'waits behind an earlier one'],
    ]),
  );
}
