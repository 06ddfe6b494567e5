import { createRequire } from 'node:module';
import { Command, Option } from '@commander-js/extra-typings';
import { withoutCredentials } from '../errors.js';
import { limits } from '../limits.js';
import type { ExitCode } from './exit-codes.js';
import type { Io } from './io.js';
import { commonOptions, serverOptions, wholeNumber, type CommonOptions } from './options.js';
import { printableLines } from './output/printable.js';
import type { Terminal } from './output/terminal.js';

/** The command that a command line names. */
export interface Chosen {
  readonly options: CommonOptions;
  readonly readsConfig: boolean;
  readonly perform: (terminal: Terminal) => Promise<ExitCode | void>;
}

type Action<Given extends unknown[]> = (terminal: Terminal, ...given: Given) => Promise<ExitCode | void>;

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

/** The grammar alone. Each command's code is loaded when it is run, so that `--help` answers at once. */
export function defineProgram(io: Io, choose: (chosen: Chosen) => void): Command {
  const program = new Command('indextable')
    .description('Commands, an event log, and index tables that stay true to it.')
    .version(version)
    .exitOverride()
    .configureOutput({
      writeOut: (text) => io.stdout.write(text),
      writeErr: (text) => io.stderr.write(text),
      outputError: (text, write) => write(printableLines(withoutCredentials(text))),
    })
    .helpCommand(false)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText('after', '\n"indextable <command> --help" gives its arguments and options.')
    .showHelpAfterError('Add --help for the usage.');

  const [config, store, log, json] = commonOptions;
  const command = (name: string, summary: string, parent: Command = program): Command<[], Required<CommonOptions>> =>
    parent
      .command(name)
      .description(summary)
      .addOption(config)
      .addOption(store)
      .addOption(log)
      .addOption(json) as never;
  /** Commander passes the arguments, the options, and last the command itself. */
  const lazily =
    <Given extends unknown[]>(load: () => Promise<Action<Given>>, readsConfig = true) =>
    (...given: [...Given, unknown]): void =>
      choose({
        options: given.at(-2) as CommonOptions,
        readsConfig,
        perform: async (terminal) => (await load())(terminal, ...(given.slice(0, -1) as Given)),
      });

  program.commandsGroup('Run:');
  program
    .command('init')
    .description('write a starter config')
    .addOption(config)
    .addOption(json)
    .action(lazily(async () => (await import('./commands/init.js')).init, false));
  const [host, token, logLevel] = serverOptions;
  const port = (description: string): Option<'-p, --port <number>', undefined, undefined, number> =>
    new Option('-p, --port <number>', description).env('INDEXTABLE_PORT').argParser(wholeNumber(0, 65_535));
  command('serve', 'run the HTTP API, the web console and the workers')
    .addOption(port('0 takes any free one').default(3000))
    .addOption(host)
    .addOption(token)
    .option('--admin', 'allow rebuild, verify, pause, erase and the like over HTTP')
    .option('--no-workers', 'leave projections and reactions to other processes')
    .addOption(logLevel)
    .action(lazily(async () => (await import('./commands/serve.js')).serve));
  command('worker', 'run the workers alone: projections, reactions and timers')
    .addOption(port('serve the status, health and metrics there'))
    .addOption(host)
    .addOption(token)
    .addOption(logLevel)
    .action(lazily(async () => (await import('./commands/serve.js')).worker));

  program.commandsGroup('Write and read:');
  command('dispatch', 'send one command')
    .argument('<command>', "the command's name")
    .argument('[input]', 'its input as JSON, or - to read that from a pipe', '{}')
    .option('--idempotency-key <key>', 'sent again with this key, it takes effect once')
    .option('--expected-revision <number>', 'refuse unless the stream is there (-1: no events)', wholeNumber(-1))
    .option('--timeout <ms>', 'the longest wait for its outcome (default: 30000)', wholeNumber(0))
    .option('--metadata <json>', 'an object to store with its events')
    .option('--correlation-id <id>', 'stored in the metadata as $correlationId')
    .option('--causation-id <id>', 'stored in the metadata as $causationId')
    .action(lazily(async () => (await import('./commands/dispatch.js')).dispatch));
  const instead = (name: string): string[] => ['id', 'ids', 'count', 'keys', 'explain'].filter((each) => each !== name);
  const paging = ['order', 'cursor', 'all'];
  command('query', 'look rows or totals up, once the projection has caught up')
    .argument('<projection>')
    .argument('[name]', 'an index or totals; left out, rows come in the order of their ids')
    .argument('[key...]', 'the whole key, or its leading parts')
    .addOption(new Option('--id <id>', 'get one row').conflicts('all'))
    .addOption(new Option('--ids', 'only ids').conflicts(instead('ids')))
    .addOption(new Option('--count', 'count the entries').conflicts([...instead('count'), 'all']))
    .addOption(new Option('--keys', 'the distinct keys, with their counts').conflicts(instead('keys')))
    .addOption(new Option('--explain', 'show hops, entries and rows read').conflicts([...instead('explain'), 'all']))
    .addOption(new Option('--where <json>', 'keep the rows that meet these conditions').conflicts('keys'))
    .addOption(new Option('--distinct', 'give each row once').conflicts('keys'))
    .addOption(new Option('--get', "one group's totals").conflicts(['top', 'from', 'to', 'prefix', 'limit', ...paging]))
    .addOption(new Option('--top <by>', 'the largest totals, by a summed path or by count').conflicts(paging))
    .option('--totals', 'the totals, where an index has the same name')
    .option('--from <value>', 'the least value of the next part of the key or sort')
    .option('--to <value>', 'the value that it stays below')
    .option('--prefix <text>', 'what it starts with')
    .addOption(new Option('--order <order>', 'by default, asc').choices(['asc', 'desc']))
    .option('--limit <number>', 'the size of the page (default: 100; with --top, 10)', wholeNumber(1, limits.pageSize))
    .option('--cursor <cursor>', 'from the page before')
    .addOption(new Option('--all', 'every page; with --json, a line for each item').conflicts('limit'))
    .option('--wait-for <position>', 'wait for this position, not for the latest event')
    .option('--timeout <ms>', 'the longest wait (default: while it makes progress)', wholeNumber(0))
    .addOption(new Option('--stale', 'answer from what is stored, without waiting').conflicts('waitFor'))
    .action(lazily(async () => (await import('./commands/query.js')).query));
  command('events', "list the log's events, or one stream's")
    .argument('[stream]', 'such as user-u7; left out, the whole log')
    .option('--after <position>', 'start after this position of the log')
    .option('--type <types...>', "only the log's events of these types")
    .option('--from <revision>', 'start at this revision of the stream', wholeNumber(0))
    .option('--as-stored', "give the stream's events unchecked, as they were written")
    .action(lazily(async () => (await import('./commands/history.js')).events));
  command('history', 'show each event of a row, and what it changed')
    .argument('<projection>')
    .argument('<id>', "the row's")
    .action(lazily(async () => (await import('./commands/history.js')).history));
  command('state', "show an aggregate's state, now or in the past")
    .argument('<aggregate>')
    .argument('<id>')
    .option('--as-of <when>', 'a position, a day, or a time with its zone')
    .action(lazily(async () => (await import('./commands/history.js')).state));
  command('import', 'append events from JSON Lines, after checking them all')
    .argument('[file]', 'a file, or - for a pipe', '-')
    .option('--unchecked', 'take events that do not fit their schema')
    .option('--dry-run', 'check the input, and write nothing')
    .action(lazily(async () => (await import('./commands/import.js')).importEvents));
  command('export', 'write the whole log as JSON Lines')
    .argument('[file]', 'a file, or - for a pipe', '-')
    .option('--force', 'replace the file if it exists')
    .action(lazily(async () => (await import('./commands/export.js')).exportEvents));

  program.commandsGroup('Look after:');
  command('status', 'show the state and lag of each projection and reaction').action(
    lazily(async () => (await import('./commands/status.js')).status),
  );
  command('rebuild', 'replay the log into new tables, while the old ones serve')
    .argument('[projections...]', 'left out, all of them')
    .option('--cancel', 'stop a rebuild that any process is running')
    .action(lazily(async () => (await import('./commands/rebuild.js')).rebuild));
  command('verify', 'check the log, and compare indexes and totals with rows, and rows with the log')
    .argument('[projections...]', 'left out, all of them')
    .option('--repair', 'mend what differs')
    .option('--no-replay', 'only compare indexes and totals with rows')
    .action(lazily(async () => (await import('./commands/verify.js')).verify));
  command('advise', 'measure whether an index is worth having')
    .argument('<projection>')
    .argument('[index]', 'left out, all of them')
    .option('--field <names...>', 'try out a new index on this path, or on several as a composite key')
    .option('--strict', 'exit with 1 if anything is flagged')
    .action(lazily(async () => (await import('./commands/advise.js')).advise));
  command('pause', 'stop a projection or a reaction in every process')
    .argument('<name>', 'a projection or a reaction')
    .action(lazily(async () => (await import('./commands/controls.js')).pause));
  command('resume', 'end a pause, or have a halted projection try again')
    .argument('<name>', 'a projection or a reaction')
    .action(lazily(async () => (await import('./commands/controls.js')).resume));
  command('drop', 'remove a projection or reaction that the config no longer has, or its unused parts')
    .argument('<name>', 'a projection or a reaction')
    .action(lazily(async () => (await import('./commands/controls.js')).drop));
  const yes = new Option('-y, --yes', 'do not ask first');
  const dryRun = new Option('--dry-run', 'show what would go, and change nothing');
  command('erase', 'erase streams for good, with all that was made of them')
    .argument('[streams...]', 'such as user-u7')
    .option('--file <file>', 'a file with a name on each line, or - for a pipe', (file, earlier: string[] = []) => [
      ...earlier,
      file,
    ])
    .addOption(yes)
    .addOption(dryRun)
    .action(lazily(async () => (await import('./commands/erasure.js')).erase));
  command('redact', "replace values in one stream's events for good")
    .argument('<stream>', 'such as order-o1')
    .argument('<changes>', 'JSON such as {"OrderPlaced":{"address.street":""}}, or - to read that from a pipe')
    .addOption(yes)
    .addOption(dryRun)
    .action(lazily(async () => (await import('./commands/erasure.js')).redact));
  command('timers', "list a reaction's pending timers")
    .argument('<reaction>')
    .action(lazily(async () => (await import('./commands/timers.js')).timers));

  const parked = program.command('parked').description('list, retry or discard events that were set aside');
  command('list', 'list the parked events', parked)
    .argument('<name>', 'a projection or a reaction')
    .argument('[id]', "one row, or a reaction's stream; left out, all of them")
    .option('--stuck', 'only the event that each is stuck at')
    .action(lazily(async () => (await import('./commands/parked.js')).list));
  command('retry', "run parked events again, or hand a reaction's back to its worker", parked)
    .argument('<name>', 'a projection or a reaction')
    .argument('[id]', "one row, or a reaction's stream; left out, all of them")
    .action(lazily(async () => (await import('./commands/parked.js')).retry));
  command('discard', 'give up for good on one parked event', parked)
    .argument('<name>', 'a projection or a reaction')
    .argument('<id>', "the row, or a reaction's stream")
    .argument('<position>', "the event's, from the list")
    .action(lazily(async () => (await import('./commands/parked.js')).discard));
  return program;
}
