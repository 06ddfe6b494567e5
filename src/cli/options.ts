import { InvalidArgumentError, Option } from '@commander-js/extra-typings';

export const DEFAULT_CONFIG = 'indextable.config.ts';

export interface CommonOptions {
  readonly config: string;
  readonly store?: string;
  readonly log?: string;
  readonly json?: boolean;
}

export const commonOptions = [
  new Option('-c, --config <file>', 'the file that exports the app').env('INDEXTABLE_CONFIG').default(DEFAULT_CONFIG),
  new Option(
    '--store <url|folder>',
    'a mongodb:// URL, an Azure Storage connection string, or a folder (default: .indextable)',
  ).env('INDEXTABLE_STORE'),
  new Option('--log <url>', 'an esdb:// or kurrentdb:// URL (default: in the store)').env('INDEXTABLE_LOG'),
  new Option('--json', 'print JSON, for scripts'),
] as const;

export const serverOptions = [
  new Option('--host <address>', 'any but loopback needs a token').env('INDEXTABLE_HOST').default('127.0.0.1'),
  new Option('--token <token>', 'what clients must send as a bearer token').env('INDEXTABLE_TOKEN'),
  new Option('--log-level <level>', 'for the JSON log on stderr')
    .env('INDEXTABLE_LOG_LEVEL')
    .choices(['debug', 'info', 'warn', 'error', 'silent'])
    .default('info'),
] as const;

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^-?\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? `${least} up` : `${least} to ${most}`;
    throw new InvalidArgumentError(`It must be a whole number from ${range}.`);
  };
}
