import pRetry from 'p-retry';
import { hasCode, IndexTableError } from '../errors.js';
import type { EventLog, LogEvent, Skimmed } from './event-log.js';
import { START, type Position } from './position.js';

const PATIENCE = { retries: Infinity, minTimeout: 500, factor: 1, maxRetryTime: 60_000 };

/** `log.read` for long work: after a lost connection it goes on from where it was. */
export async function* replay(
  log: EventLog,
  after: Position,
  through: Position,
  signal?: AbortSignal,
): AsyncGenerator<readonly LogEvent[]> {
  let last: LogEvent | undefined;
  let reading: AsyncIterator<readonly LogEvent[], void> | undefined;
  const next = async (): Promise<readonly LogEvent[] | void> => {
    if (!reading && last && !(await log.contains(last))) {
      throw new IndexTableError('log-mismatch', 'The log was restored or replaced while it was being read');
    }
    reading ??= log.read(last?.position ?? after, through)[Symbol.asyncIterator]();
    return (await reading.next()).value;
  };
  const shouldRetry = ({ error }: { error: Error }): boolean => ((reading = undefined), hasCode(error, 'unavailable'));
  try {
    for (let events; (events = await pRetry(next, { ...PATIENCE, signal, shouldRetry })); last = events.at(-1))
      yield events;
  } finally {
    await reading?.return?.();
  }
}

/** A replay from the start, which may leave out the events of other categories. A reader without a category reads all. */
export async function* replayFor(
  log: EventLog,
  readers: readonly { readonly categories: readonly string[] }[],
  through: Position,
): AsyncGenerator<readonly LogEvent[]> {
  const categories = readers.flatMap((reader) => reader.categories);
  const readsAll = readers.some((reader) => reader.categories.length === 0);
  const skim = async (): Promise<Skimmed | undefined> => (readsAll ? undefined : log.skim?.(categories, through));
  const skimmed = await pRetry(skim, { ...PATIENCE, shouldRetry: ({ error }) => hasCode(error, 'unavailable') });
  if (skimmed) yield* skimmed.batches;
  yield* replay(log, skimmed?.through ?? START, through);
}
