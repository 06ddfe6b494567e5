import type { ProjectionStatus, Status } from '../../status/status.js';
import { counted, formatCount } from '../../text/wording.js';
import { EXIT, type ExitCode } from '../exit-codes.js';
import type { CommonOptions } from '../options.js';
import { printable } from '../output/printable.js';
import { table } from '../output/table.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

export async function status(terminal: Terminal, options: CommonOptions): Promise<ExitCode> {
  const found = await withApp(terminal, options, (app) => app.status());
  await terminal.show(found, () => linesOf(found));
  return found.ok ? EXIT.ok : EXIT.no;
}

function linesOf({ store, log, workers, projections, unused, problems }: Status): string[] {
  const rows = projections.map((each) => [
    ...[each.name, each.state, each.generation ?? undefined, lagOf(each), each.parked ?? undefined, rebuildOf(each)],
  ]);
  return [
    `store    ${store}`,
    `log      ${log}`,
    `workers  ${workers.length || 'none. "indextable serve" and "indextable worker" each run one'}`,
    '',
    table(['projection', 'state', 'generation', 'lag', 'parked', 'rebuild'], rows),
    ...unusedLinesOf(unused),
    ...problems.map((problem) => `\n${printable(problem)}`),
  ];
}

function unusedLinesOf(unused: Status['unused']): string[] {
  if (unused.length === 0) return [];
  const rows = unused.map(({ projection, generation, lastUsed, tables }) => {
    // A whole generation has several. One alone is an index or totals of a generation that is in use.
    return [projection, generation, tables.length === 1 ? tables[0] : 'all', lastUsed];
  });
  const heading = '\nNothing uses these tables. "indextable drop <projection>" removes them:';
  return [heading, table(['projection', 'generation', 'tables', 'last used'], rows)];
}

function lagOf({ lag: { events, seconds } }: ProjectionStatus): string | undefined {
  if (events === 0) return 'none';
  const parts = [events !== null && counted(events, 'event'), seconds !== null && `${formatCount(seconds)} s`];
  return parts.filter(Boolean).join(', ') || undefined;
}

function rebuildOf({ rebuild }: ProjectionStatus): string | undefined {
  if (!rebuild) return undefined;
  // Tables that are filled from the rows read no events.
  if (rebuild.events === 0 && rebuild.totalEvents === null) return rebuild.phase;
  const total = rebuild.totalEvents === null ? '' : ` of ${formatCount(rebuild.totalEvents)}`;
  return `${rebuild.phase}, ${formatCount(rebuild.events)}${total} events`;
}
