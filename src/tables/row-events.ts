import type { EventLog, LogEvent } from '../log/event-log.js';
import { START, type Position } from '../log/position.js';
import { replay } from '../log/replay.js';
import { Fold } from '../projections/fold.js';
import type { RowRules } from '../projections/row-rules.js';

/** An event, and those of the wanted rows that it is for. */
export interface RowEvent {
  readonly event: LogEvent;
  readonly ids: readonly string[];
}

export interface Stretch {
  readonly after?: Position;
  /** The position of an event, such as the head. */
  readonly through: Position;
  /** By stream, a revision below which no event follows `after`. It only saves reading those. */
  readonly revisions?: ReadonlyMap<string, number>;
  readonly signal?: AbortSignal;
}

/**
 * The events of some rows of a projection, in log order, discarded ones among them.
 * With default ids it reads only those rows' streams, and holds a batch of each. With an `id` function it reads the
 * whole stretch of the log, and throws at an event for which that function fails.
 */
export async function* rowEvents(
  log: EventLog,
  rules: RowRules,
  ids: readonly string[],
  { after = START, through, revisions, signal }: Stretch,
): AsyncGenerator<RowEvent> {
  const [fold, wanted] = [new Fold(rules), new Set(ids)];
  const read = (stream: string): AsyncIterable<readonly LogEvent[]> =>
    log.readStream(stream, { from: revisions?.get(stream) });
  const batches = rules.id ? replay(log, after, through, signal) : inLogOrder(streamsOf(rules, ids).map(read));
  for await (const events of batches) {
    signal?.throwIfAborted();
    for (const event of events) {
      if (event.position > through) return;
      const own = event.position > after ? fold.idsOf(event)?.filter((id) => wanted.has(id)) : undefined;
      if (own?.length) yield { event, ids: own };
    }
  }
}

/** The streams whose events may have these default ids. */
export function streamsOf({ categories }: RowRules, ids: readonly string[]): string[] {
  const streams = categories.length === 0 ? ids : categories.flatMap((each) => ids.map((id) => `${each}-${id}`));
  return [...new Set(streams)].filter((stream) => stream !== '');
}

async function* inLogOrder(streams: AsyncIterable<readonly LogEvent[]>[]): AsyncGenerator<readonly LogEvent[]> {
  const all = streams.map((stream) => ({ reading: stream[Symbol.asyncIterator](), held: [] as readonly LogEvent[] }));
  const refill = async (source: (typeof all)[number]): Promise<void> => {
    if (source.held.length > 0) return;
    const next = await source.reading.next();
    if (!next.done) source.held = next.value;
  };
  try {
    for (let open = all; ;) {
      await Promise.all(open.map(refill));
      open = open.filter(({ held }) => held.length > 0);
      if (open.length === 0) return;
      // Beyond the batch that ends first, its stream may have events that are not read yet.
      const end = open.map(({ held }) => held.at(-1)?.position ?? START).reduce((a, b) => (a < b ? a : b));
      const ready = open.flatMap(({ held }) => held.filter(({ position }) => position <= end));
      for (const source of open) source.held = source.held.filter(({ position }) => position > end);
      yield ready.sort((a, b) => (a.position < b.position ? -1 : 1));
    }
  } finally {
    await Promise.all(all.map(async ({ reading }) => reading.return?.()));
  }
}
