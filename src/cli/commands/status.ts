import type { ProjectionStatus, ReactionStatus, Status } from '../../status/status.js';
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

function linesOf(found: Status): string[] {
  const { store, log, workers, projections, reactions, erasures, unused, unusedReactions, problems } = found;
  return [
    `store    ${store}`,
    `log      ${log}`,
    `workers  ${workers.length || 'none. "indextable serve" and "indextable worker" each run one'}`,
    ...(projections.length > 0 || reactions.length === 0 ? ['', projectionTableOf(projections)] : []),
    ...(reactions.length > 0 ? ['', reactionTableOf(reactions)] : []),
    ...projections.flatMap(({ name, rebuildFailure }) =>
      rebuildFailure ? `\nThe last rebuild of ${name} failed: ${printable(rebuildFailure.message)}` : [],
    ),
    ...erasureLinesOf(erasures),
    ...unusedLinesOf(unused),
    ...unusedReactions.map(
      (name) =>
        `\nNothing runs the reaction ${name}. "indextable drop ${name}" gives up its unfinished events and its timers.`,
    ),
    ...problems.map((problem) => `\n${printable(problem)}`),
  ];
}

function projectionTableOf(projections: Status['projections']): string {
  const rows = projections.map((each) => [
    ...[each.name, each.state, each.generation ?? undefined, lagOf(each), each.parked ?? undefined, rebuildOf(each)],
  ]);
  return table(['projection', 'state', 'generation', 'lag', 'parked', 'rebuild'], rows);
}

function reactionTableOf(reactions: Status['reactions']): string {
  const rows = reactions.map((each) =>
    [each.name, each.state, lagOf(each), each.queued, each.parked, each.nextTimerAt].map((cell) => cell ?? undefined),
  );
  return table(['reaction', 'state', 'lag', 'queued', 'parked', 'next timer'], rows);
}

function erasureLinesOf(erasures: Status['erasures']): string[] {
  if (!erasures?.length) return [];
  const rows = erasures.map(({ kind, streams, since }) => [kind, streams, since]);
  return ['', table(['unfinished', 'streams', 'since'], rows)];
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

function lagOf({ lag: { events, seconds } }: ProjectionStatus | ReactionStatus): string | undefined {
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
