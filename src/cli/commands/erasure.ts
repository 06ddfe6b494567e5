import type { App } from '../../app/app.js';
import { checkStreamsExist } from '../../erasure/check-streams-exist.js';
import type { Amended, EraseOptions } from '../../erasure/eraser.js';
import { IndexTableError } from '../../errors.js';
import type { Changes } from '../../log/amendments/amendment.js';
import { EXIT, type ExitCode } from '../exit-codes.js';
import { ask, canAsk } from '../input/question.js';
import { readJson } from '../input/read-json.js';
import { readStreamNames } from '../input/stream-names.js';
import type { CommonOptions } from '../options.js';
import { extentOf, outcomeLines, planLines, WORDS, type Kind } from '../output/amended.js';
import { withProgress } from '../output/progress.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

interface Options extends CommonOptions {
  readonly yes?: boolean;
  readonly dryRun?: boolean;
}

export async function erase(
  terminal: Terminal,
  named: string[],
  options: Options & { readonly file?: readonly string[] },
): Promise<ExitCode> {
  let streams = named;
  for (const file of options.file ?? []) streams = streams.concat(await readStreamNames(file, terminal.io));
  if (streams.length === 0) {
    const problem = options.file ? 'The file names no stream' : 'Name a stream, or a file of names with --file';
    throw new IndexTableError('invalid-input', problem);
  }
  return amend(terminal, 'erase', options, async (app, given) => {
    const amended = await app.erase(streams, given);
    if (given.dryRun) checkStreamsExist(amended);
    return amended;
  });
}

export async function redact(terminal: Terminal, stream: string, text: string, options: Options): Promise<ExitCode> {
  const changes = (await readJson('The redaction', text, terminal.io)) as Changes;
  return amend(terminal, 'redact', options, (app, given) => app.redact(stream, changes, given));
}

/** Calls `run` as a dry run, and again once the user has agreed. */
function amend(
  terminal: Terminal,
  kind: Kind,
  options: Options,
  run: (app: App, options: EraseOptions) => Promise<Amended>,
): Promise<ExitCode> {
  const { verb, doing } = WORDS[kind];
  if (!options.yes && !options.dryRun && !canAsk(terminal.io)) {
    const remedy = `Add --yes to ${kind} without a question, or --dry-run to see what would go`;
    throw new IndexTableError('invalid-input', `There is no terminal to ask at, so nothing was changed. ${remedy}`);
  }
  return withApp(terminal, options, async (app, signal) => {
    const step = (label: string, dryRun: boolean): Promise<Amended> =>
      withProgress(terminal, (report) => {
        report({ label });
        return run(app, { dryRun, signal });
      });
    const plan = await step('Checking', true);
    if (options.dryRun) {
      await terminal.show(plan, () => [
        ...planLines(kind, plan),
        '',
        `Would ${kind} ${extentOf(plan)}. Nothing was changed.`,
      ]);
      return EXIT.ok;
    }
    const question = [...planLines(kind, plan), '', `${verb} ${extentOf(plan)}? This cannot be undone.`];
    if (!options.yes && !(await ask(terminal.io, question.join('\n'), signal))) {
      terminal.warn('Nothing was changed.');
      return EXIT.no;
    }
    const amended = await step(doing, false).catch((error: unknown) => {
      terminal.note('It may have begun, and is safe to repeat. "indextable status" shows whether it is unfinished.');
      throw error;
    });
    await terminal.show(amended, () => outcomeLines(kind, amended));
    return EXIT.ok;
  });
}
