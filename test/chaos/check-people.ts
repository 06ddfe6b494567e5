import { groupBy } from './group-by.js';
import { only, type Timed } from './journal.js';
import { blotOf, secretOf } from './people.js';
import type { PeopleModel } from './people-model.js';

/** How much there was to erase. Those that were `cutShort` are among the others if they took effect. */
export type ErasureWork = Readonly<Record<'erasures' | 'redactions' | 'cutShort' | 'reusedKeys', number>>;

/** In both, a time is `Infinity` for what never happened. */
interface Amendment extends Timed<'amending'> {
  readonly acknowledgedAt: number;
  readonly tookEffect: boolean;
}

interface Command {
  readonly id: string;
  readonly token: string;
  readonly handle?: string;
  readonly sentAt: number;
  readonly acknowledgedAt: number;
  readonly wasRefused: boolean;
  /** As the log has it in the end. */
  readonly loggedSecret?: string;
}

/** Tests erasures and redactions. The log has lost what they took, so it goes by the times in the journals. */
export class PeopleChecker {
  readonly #amendments: Map<string, Amendment[]>;
  readonly #commands: Map<string, Command>;
  /** The commands that were sent with each personal value. */
  readonly #carriers: Map<string, Command[]>;

  constructor(
    private readonly notes: readonly Timed[],
    private readonly model: PeopleModel,
  ) {
    const [acknowledged, failed] = [byToken(only('acknowledged', notes)), byToken(only('failed', notes))];
    const [amended, logged] = [byToken(only('amended', notes)), byToken(model.events)];
    const amendments = only('amending', notes).map((note) => {
      const acknowledgedAt = amended.get(note.token)?.[0]!.at ?? Infinity;
      const isInLog =
        note.how === 'erase'
          ? model.erased.has(note.id)
          : model.events.some(({ secret }) => secret === blotOf(note.token));
      return { ...note, acknowledgedAt, tookEffect: isInLog || acknowledgedAt < Infinity };
    });
    this.#amendments = groupBy(amendments, ({ id }) => id);

    const tries = only('sent', notes).flatMap(({ input, at }) => (input.secret ? [{ ...input, at }] : []));
    const commands = [...byToken(tries)].map(([token, own]): Command => {
      const { id, handle, at: sentAt } = own[0]!;
      const acknowledgedAt = acknowledged.get(token)?.[0]!.at ?? Infinity;
      const wasRefused = failed.get(token)?.filter(({ code }) => code !== 'outcome-unknown').length === own.length;
      return { id, token, handle, sentAt, acknowledgedAt, wasRefused, loggedSecret: logged.get(token)?.[0]!.secret };
    });
    this.#commands = new Map(commands.map((command) => [command.token, command]));
    this.#carriers = new Map([
      ...commands.map((command): [string, Command[]] => [secretOf(command.token), [command]]),
      ...groupBy(
        commands.filter(({ handle }) => handle),
        ({ handle }) => handle!,
      ),
    ]);
  }

  get work(): ErasureWork {
    const all = [...this.#amendments.values()].flat();
    const refused = byToken(only('notAmended', this.notes).filter(({ code }) => code === 'stream-deleted'));
    return {
      erasures: this.model.erased.size,
      redactions: all.filter(({ how, tookEffect }) => how === 'redact' && tookEffect).length,
      cutShort: all.filter(({ token, acknowledgedAt }) => acknowledgedAt === Infinity && !refused.has(token)).length,
      reusedKeys: this.#holders().filter((holders) => holders.length > 1).length,
    };
  }

  *check(): Generator<string> {
    yield* this.#checkReads();
    yield* this.#checkAnswers();
    yield* this.#checkHandles();
    yield* this.#checkErasures();
    yield* this.#checkRedactions();
  }

  /** Whether nothing may hold a value any more, once every amendment is finished. */
  isGoneInTheEnd(value: string): boolean {
    const isAmended = ({ id, token, loggedSecret = secretOf(token) }: Command) =>
      this.model.erased.has(id) || loggedSecret !== secretOf(token);
    return isGone(this.#carriers.get(value) ?? [], isAmended);
  }

  *#checkReads(): Generator<string> {
    for (const { source, since, values, at } of only('shown', this.notes)) {
      const isAmended = (command: Command) =>
        this.#amendmentsOf(command.id).some((each) => each.acknowledgedAt < since && covers(each, command));
      for (const value of values) {
        const carriers = (this.#carriers.get(value) ?? []).filter(({ sentAt }) => sentAt <= at);
        if (isGone(carriers, isAmended)) yield `${source} gave ${value} to a read begun at ${since}, after it was gone`;
      }
    }
  }

  *#checkAnswers(): Generator<string> {
    const lastTries = new Map<string, number>();
    for (const note of this.notes) {
      if (note.kind === 'sent') lastTries.set(note.input.token, note.at);
      if (note.kind !== 'acknowledged' && note.kind !== 'failed') continue;
      const { token } = note;
      const id = this.#commands.get(token)?.id;
      if (id === undefined) continue;
      const erasures = this.#amendmentsOf(id).filter(({ how }) => how === 'erase');
      if (note.kind === 'acknowledged') {
        if (erasures.some(({ acknowledgedAt }) => acknowledgedAt < lastTries.get(token)!)) {
          yield `${token} was sent after ${id} was erased, and was acknowledged`;
        }
      } else if (
        note.code === 'stream-deleted' &&
        !erasures.some(({ at, tookEffect }) => tookEffect && at <= note.at)
      ) {
        yield `${token} was told that ${id} is erased, which it was not`;
      }
    }
  }

  /** Only an amendment frees a handle, so of any two holders one was being amended by the time the other had it. */
  *#checkHandles(): Generator<string> {
    const madeWay = (first: Command, next: Command) =>
      this.#amendmentsOf(first.id).some(({ at, tookEffect }) => tookEffect && at <= next.acknowledgedAt);
    for (const holders of this.#holders()) {
      for (const [at, one] of holders.entries()) {
        for (const other of holders.slice(at + 1).filter((other) => !madeWay(one, other) && !madeWay(other, one))) {
          yield `${one.handle} had two holders: ${one.id} and ${other.id}`;
        }
      }
    }
  }

  *#checkErasures(): Generator<string> {
    const { erased, events } = this.model;
    for (const id of new Set([...erased, ...this.#amendments.keys()])) {
      const wasErased = this.#amendmentsOf(id).some(({ how, tookEffect }) => how === 'erase' && tookEffect);
      if (wasErased && !erased.has(id)) yield `the erasure of ${id} was acknowledged and is lost`;
      if (!wasErased && erased.has(id)) yield `${id} is erased, and nobody asked for that`;
    }
    for (const { id, token } of events) if (erased.has(id)) yield `${id} is erased, and ${token} is still in the log`;
  }

  *#checkRedactions(): Generator<string> {
    for (const [id, events] of groupBy(this.model.events, ({ id }) => id)) {
      const redactions = this.#amendmentsOf(id).filter(({ how, tookEffect }) => how === 'redact' && tookEffect);
      const isBlotted = ({ secret }: { secret: string }) => redactions.some(({ token }) => secret === blotOf(token));
      for (const [at, event] of events.entries()) {
        const command = this.#commands.get(event.token);
        if (!command || isBlotted(event)) continue;
        if (event.secret !== secretOf(event.token))
          yield `${event.token} has "${event.secret}", which nobody put there`;
        else if (redactions.some((each) => covers(each, command)) || events.slice(at).some(isBlotted)) {
          yield `a redaction of ${id} has left ${event.secret} in the log`;
        }
      }
    }
  }

  /** For each handle, the commands that are known to have gained it. */
  #holders(): Command[][] {
    const gains = [...this.#commands.values()].filter(
      ({ handle, acknowledgedAt, loggedSecret }) => handle && (acknowledgedAt < Infinity || loggedSecret),
    );
    return [...groupBy(gains, ({ handle }) => handle!).values()];
  }

  #amendmentsOf(id: string): Amendment[] {
    return this.#amendments.get(id) ?? [];
  }
}

function byToken<Item extends { readonly token: string }>(items: readonly Item[]): Map<string, Item[]> {
  return groupBy(items, ({ token }) => token);
}

/** A redaction is only sure to reach the events that were there when it began. */
function covers({ how, at }: Amendment, { acknowledgedAt }: Command): boolean {
  return how === 'erase' || acknowledgedAt < at;
}

/** A handle may rightly live on with someone else who has asked for it. */
function isGone(carriers: readonly Command[], isAmended: (command: Command) => boolean): boolean {
  return carriers.some(isAmended) && carriers.every((command) => isAmended(command) || command.wasRefused);
}
