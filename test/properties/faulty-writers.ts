import { setTimeout } from 'node:timers/promises';
import { hasCode, IndexTableError } from '../../src/errors.js';
import { BuiltInLog } from '../../src/log/built-in/built-in-log.js';
import type { EventLog, InlineWriter, StreamAppend } from '../../src/log/event-log.js';
import type { Commit, Store } from '../../src/store/store.js';
import type { Dice } from '../chaos/dice.js';
import { newEvent } from '../log/events.js';
import { intercepted } from '../support/wrapped-app.js';

const STREAMS = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'];
const CALLS = ['get', 'getLeading', 'scan', 'commit', 'load'];

/** An inline projection refuses events of this type. */
export const REFUSED = 'Refused';

export interface Attempt {
  readonly parts: readonly StreamAppend[];
  /** A position, `conflict`, or the code of an error. */
  outcome: string;
}

const refusing = (signature: string): InlineWriter => ({
  signature,
  finish: () => undefined,
  async prepare(_, events) {
    const position = events.find(({ type }) => type === REFUSED)?.position;
    if (position) throw new IndexTableError('handler-failed', 'refused', { details: { position } });
    return {};
  },
});

/** Writers of one log, each of whose calls to the store may be slow, stall, fail, lose its reply or be its last. */
export class FaultyWriters {
  readonly attempts: Attempt[] = [];
  private readonly stragglers: Promise<unknown>[] = [];

  constructor(
    private readonly store: Store,
    private readonly dice: Dice,
  ) {}

  async run(writers: number, appends: number): Promise<void> {
    const restarting = async (signature: string) => {
      while (this.attempts.length < appends) await this.live(signature, appends);
    };
    // The last one runs another release, so that no other can carry its appends.
    await Promise.all(Array.from({ length: writers }, (_, at) => restarting(at < writers - 1 ? 'old' : 'new')));
    await Promise.all(this.stragglers);
  }

  private async live(signature: string, appends: number): Promise<void> {
    const life = { isOpen: false, hasCrashed: false, distanceMs: this.dice.pick([0, 0, 1, 3]) };
    const faulty = intercepted(this.store, (method, real, args) =>
      life.isOpen && CALLS.includes(method) ? this.call(life, method, () => real(...args)) : real(...args),
    );
    const log = await BuiltInLog.open(faulty);
    log.writeInline(refusing(signature));
    life.isOpen = true;
    const caller = async () => {
      while (!life.hasCrashed && this.attempts.length < appends) {
        const parts = await this.someParts(log).catch((error: unknown) => {
          if (!hasCode(error, 'unavailable', 'closed')) throw error;
        });
        if (!parts) continue;
        const attempt = { parts, outcome: 'outcome-unknown' };
        this.attempts.push(attempt);
        const outcome = await log.append(parts).then(
          (result) => (result === 'conflict' ? result : result.position),
          (error: IndexTableError) => error.code,
        );
        if (!life.hasCrashed) attempt.outcome = outcome;
      }
    };
    await Promise.all([caller(), caller(), caller()]);
    await log.close();
  }

  private async call(life: { hasCrashed: boolean; distanceMs: number }, method: string, real: () => unknown) {
    const { dice } = this;
    const [roll, stallMs] = [dice.below(1_000), 20 + dice.below(100)];
    const late = () =>
      void this.stragglers.push(
        setTimeout(stallMs)
          .then(real)
          .catch(() => undefined),
      );
    if (life.hasCrashed) throw new IndexTableError('closed', 'crashed');
    if (roll < 3) {
      life.hasCrashed = true;
      late();
      throw new IndexTableError('closed', 'crashed');
    }
    if (roll < 13) throw new IndexTableError('unavailable', 'not sent');
    if (roll < 43 && method === 'commit') {
      if (roll < 28) late();
      else await real();
      throw new IndexTableError('outcome-unknown', 'no reply');
    }
    if (roll >= 990) await setTimeout(stallMs);
    const result = await real();
    await setTimeout(roll >= 980 && roll < 990 ? stallMs : life.distanceMs);
    return result;
  }

  private async someParts(log: EventLog): Promise<StreamAppend[]> {
    const { dice } = this;
    const streams = new Set([dice.pick(STREAMS), ...(dice.oneIn(4) ? [dice.pick(STREAMS)] : [])]);
    const parts: StreamAppend[] = [];
    for (const name of streams) {
      const stream = dice.oneIn(3) ? name : `${name}${dice.below(20)}`;
      const last = await log.lastEvent(stream, { allowStale: !dice.oneIn(4) });
      const type = dice.oneIn(25) ? REFUSED : 'Noted';
      const events = Array.from({ length: 1 + dice.below(2) }, () => newEvent({}, { type }));
      parts.push({ stream, events, expected: dice.oneIn(2) ? 'any' : (last?.revision ?? -1) });
    }
    return parts;
  }
}

/** A store that lets every writer have the page that it asks for. */
export function withoutPageGuard(store: Store): Store {
  return intercepted(store, (method, real, args) => {
    const [guard] = method === 'commit' ? ((args[0] as Commit).guards ?? []) : [];
    return guard?.table.name.endsWith('pages') ? real({ writes: [{ ...guard, updates: [guard] }] }) : real(...args);
  });
}
