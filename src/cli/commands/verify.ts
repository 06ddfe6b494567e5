import { counted, formatCount } from '../../text/wording.js';
import type { VerifyReport } from '../../verify/findings.js';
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
  const { repair, replay } = options;
  const reports: VerifyReport[] = [];
  await withApp(terminal, options, (app, signal) =>
    withProgress(terminal, async (report) => {
      for (const name of namesOr(app, names)) {
        report({ label: `Verifying ${name}` });
        reports.push(await app.verify(name, { repair, replay, signal }));
      }
    }),
  );
  const ok = reports.every((report) => report.ok);
  await terminal.show({ ok, reports }, () => reports.flatMap((report) => linesOf(report, repair)));
  return ok ? EXIT.ok : EXIT.no;
}

function linesOf(report: VerifyReport, wasRepair = false): string[] {
  const { projection, rows, entries, missing, extra, different, repaired, differences, duplicates } = report;
  const checked = `${projection}: ${counted(rows, 'row')} and ${counted(entries, 'entry', 'entries')}`;
  if (differences.length === 0) return [`${checked}, no differences.`, ...duplicateLines(duplicates)];
  const found = differences.map(({ kind, index, id }) => [kind, index ?? '(rows)', brief(id)]);
  const next = repaired < missing + extra + different ? `"indextable rebuild ${projection}" mends the rest.` : '';
  return [
    `${checked}, ${formatCount(missing)} missing, ${formatCount(extra)} extra, ${formatCount(different)} different.`,
    table(['difference', 'in', 'id'], found),
    wasRepair ? `Repaired ${formatCount(repaired)}. ${next}`.trim() : 'Add --repair to mend them.',
    ...duplicateLines(duplicates),
  ];
}
