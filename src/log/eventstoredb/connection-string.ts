import { IndexTableError } from '../../errors.js';
import type { CallOptions } from './client.js';

export interface ConnectionString {
  /** Under the one scheme that the client knows, and without credentials, which its warnings would print. */
  readonly address: string;
  readonly description: string;
  readonly credentials: CallOptions['credentials'];
  readonly deadline: number | undefined;
}

const FORM = /^(?<scheme>esdb|kurrentdb)(?<discover>\+discover)?:\/\/(?:(?<login>.*)@)?(?<rest>.+)$/s;

export function parseConnectionString(url: string): ConnectionString {
  const { scheme, discover = '', login, rest } = FORM.exec(url.trim())?.groups ?? {};
  if (rest === undefined) {
    throw new IndexTableError('invalid-setup', "The log's URL must be esdb://host:port or kurrentdb://host:port.");
  }
  const deadline = /[?&]defaultDeadline=(\d+)/i.exec(rest)?.[1];
  return {
    address: `esdb${discover}://${rest}`,
    description: `${scheme}${discover}://${rest.replace(/\/?\?.*/s, '')}`,
    credentials: login === undefined ? undefined : parseLogin(login),
    deadline: deadline === undefined ? undefined : Number(deadline),
  };
}

function parseLogin(login: string): CallOptions['credentials'] {
  const [username = '', ...password] = login.split(':');
  try {
    return { username: decodeURIComponent(username), password: decodeURIComponent(password.join(':')) };
  } catch {
    throw new IndexTableError('invalid-setup', "The user name and password in the log's URL must be percent-encoded.");
  }
}
