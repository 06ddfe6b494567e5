import { packInput, unpackInput } from '../commands/packed-input.js';
import { streamIdOf } from '../events/read-event.js';
import type { LogEvent, Metadata } from '../log/event-log.js';
import { streamsOfTimer, timerIn } from '../reactions/timer.js';
import { editsBetween, valueAt } from '../values/paths.js';
import { isList, isRecord, isSameData } from '../values/plain-data.js';

/** A shorter text would be found within others by chance, so it counts only where it is the whole value. */
const SHORTEST_PART = 4;

/** The texts that redactions have replaced. A handler may have put them in a timer, which must still fire. */
export class OldTexts {
  /** By stream, and then by the old text: the new one. */
  private readonly byStream = new Map<string, Map<string, string>>();

  add(before: LogEvent, after: LogEvent): void {
    const texts = this.byStream.get(before.stream) ?? new Map<string, string>();
    this.byStream.set(before.stream, texts);
    for (const { path, value } of editsBetween(before.data, after.data)) {
      withTexts(
        valueAt(before.data, path),
        (old) => (old && texts.set(old, typeof value === 'string' ? value : ''), old),
      );
    }
  }

  /** The same event, unless it is a timer that has one of them. */
  removeFrom(event: LogEvent): LogEvent {
    const timer = timerIn(event);
    const pairs = timer ? streamsOfTimer(timer).flatMap((stream) => [...(this.byStream.get(stream) ?? [])]) : [];
    if (!timer || pairs.length === 0) return event;
    pairs.sort(([one], [other]) => other.length - one.length);
    const replace = (text: string): string => {
      // The command must still go to the same stream.
      if (text === streamIdOf(timer.target ?? '')) return text;
      const isIn = (old: string): boolean => old.length >= SHORTEST_PART || old === text;
      return pairs.reduce((left, [old, fresh]) => (isIn(old) ? left.split(old).join(fresh) : left), text);
    };
    const input = packInput(timer.command, withTexts(unpackInput(timer.input), replace));
    const data = { ...timer, input, metadata: withTexts(timer.metadata, replace) as Metadata };
    return isSameData(data, timer) ? event : { ...event, data };
  }
}

function withTexts(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (isList(value)) return value.map((each) => withTexts(each, change));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, withTexts(each, change)]));
}
