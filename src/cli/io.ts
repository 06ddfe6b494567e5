import type { Readable, Writable } from 'node:stream';

/** All that a command knows of the process around it. */
export interface Io {
  readonly stdin: Readable & { readonly isTTY?: boolean };
  readonly stdout: Writable;
  readonly stderr: Writable & { readonly isTTY?: boolean };
  /** From this call on, SIGINT and SIGTERM abort the signal instead of ending the process. */
  readonly interruption: () => AbortSignal;
}
