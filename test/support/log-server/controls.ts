import type { Fault, FaultyCall } from './faults.js';
import type { LogServer } from './log-server.js';
import { jsonProposal, textOf } from './records.js';

export type Controls = ReturnType<typeof controlsOf>;

interface Seed {
  readonly type?: string;
  readonly count?: number;
  /** JSON text, stored as it is. So is the metadata. */
  readonly data?: string;
  readonly metadata?: string;
}

/** What a test can do to a server in another process. Arguments and results are plain data. */
export function controlsOf(server: LogServer) {
  const { database, faults, counts } = server;
  const empty = database.backUp();
  let restore = empty;
  return {
    reset(): void {
      empty();
      faults.clear();
      Object.assign(counts, { append: 0, read: 0, subscribe: 0, mostOpenCalls: 0 });
    },
    seed(stream: string, { type = 'Noted', count = 1, data = '{}', metadata = '' }: Seed = {}): void {
      const event = () => ({ ...jsonProposal(type, data), metadata: Buffer.from(metadata) });
      database.append(stream, 'any', Array.from({ length: count }, event));
    },
    storedData: (stream: string) => database.readStream(stream)?.map(textOf),
    softDelete: (stream: string) => void database.softDelete(stream, 'any'),
    truncate: (stream: string, maxCount: number) =>
      void database.append(`$$${stream}`, 'any', [jsonProposal('$metadata', { $maxCount: maxCount })]),
    scavenge: () => database.scavenge(),
    backUp: () => void (restore = database.backUp()),
    restore: () => restore(),
    inject: (call: FaultyCall, fault: Fault, times?: number) => faults.inject(call, fault, times),
    setLatency: (milliseconds: number) => void (faults.latency = milliseconds),
    counts: () => counts,
  };
}
