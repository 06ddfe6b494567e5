import { counted, formatCount } from '../../text/wording.js';
import type { VerifyReport } from '../../verify/findings.js';
import { hasFaultsLeft, type LogReport } from '../../verify/log-report.js';
import { EXIT, type ExitCode } from '../exit-codes.js';
import type { CommonOptions } from '../options.js';
import { duplicateLines } from '../output/duplicates.js';
import { withProgress } from '../output/progress.js';
import { brief, table } from '../output/table.js';
import type { Terminal } from '../output/terminal.js';
import { namesOr, withApp } from '../with-app.js';

interface Options extends CommonOptions {
  readonly repair?: boolean;
  readonly replay: boolean;
}

export async function verify(terminal: Terminal, names: string[], options: Options): Promise<ExitCode> {
  const { repair } = options;
  const reports: VerifyReport[] = [];
  const log = await withApp(terminal, options, (app, signal) =>
    withProgress(terminal, async (report) => {
      const chosen = namesOr(app, names);
      for (const name of chosen) app.query(name); // A mistyped name is refused before the long work.
      report({ label: 'Verifying the log' });
      const checked = options.replay ? await app.verifyLog({ repair, signal }) : null;
      const replay = options.replay && !hasFaultsLeft(checked);
      for (const name of chosen) {
        report({ label: `Verifying ${name}` });
        reports.push(await app.verify(name, { repair, replay, log: false, signal }));
      }
      return checked;
    }),
  );
  const ok = log?.ok !== false && reports.every((report) => report.ok);
  await terminal.show({ ok, log, reports }, () => [
    ...(log ? logLines(log, repair) : []),
    ...reports.flatMap((report) => linesOf(report, repair)),
  ]);
  return ok ? EXIT.ok : EXIT.no;
}

function logLines({ ok, events, found, repaired, faults }: LogReport, wasRepair = false): string[] {
  const checked = `The log: ${counted(events, 'event')}`;
  if (ok) return [`${checked}, no faults.`];
  const next = found > repaired ? 'The rest are in the pages: restore a backup.' : 'Restart every process.';
  return [
    `${checked}, ${counted(found, 'fault')}.`,
    ...faults.map((fault) => `  ${fault}.`),
    wasRepair ? `Repaired ${formatCount(repaired)}. ${next}` : 'Add --repair to mend those of the stream table.',
    ...(found > repaired ? ['No row was compared with this log.'] : []),
  ];
}

function linesOf(report: VerifyReport, wasRepair = false): string[] {
  const { projection, rows, entries, missing, extra, different, repaired, differences, duplicates } = report;
  const checked = `${projection}: ${counted(rows, 'row')} and ${counted(entries, 'entry', 'entries')}`;
  if (differences.length === 0) return [`${checked}, no differences.`, ...duplicateLines(duplicates)];
  // A total belongs to no one row, so its stored key is all there is to find it by.
  const found = differences.map(({ kind, index, id, key }) => [kind, index ?? '(rows)', brief(id || key)]);
  const next = repaired < missing + extra + different ? `"indextable rebuild ${projection}" mends the rest.` : '';
  return [
    `${checked}, ${formatCount(missing)} missing, ${formatCount(extra)} extra, ${formatCount(different)} different.`,
    table(['difference', 'in', 'id or key'], found),
    wasRepair ? `Repaired ${formatCount(repaired)}. ${next}`.trim() : 'Add --repair to mend them.',
    ...duplicateLines(duplicates),
  ];
}
