import { setTimeout } from 'node:timers/promises';
import { IndexTableError, type App, type Dispatched } from 'indextable';
import { ADDRESSES, COUNTERS, users, type chaosApp } from './app.js';
import type { Dice } from './dice.js';
import { only, type Journal, type Sent } from './journal.js';

const PACE_MS = 120;
const REFUSALS = ['duplicate-key', 'rejected'];
/** What a fault may make a call fail with. Any other failure is a violation. */
const EXCUSED = ['unavailable', 'outcome-unknown', 'timeout', 'revision-conflict'];

/** Sends commands and queries at a modest pace, and notes the answers for the checker. */
export class Client {
  isStopping = false;

  constructor(
    private readonly app: App,
    private readonly tallies: ReturnType<typeof chaosApp>['tallies'],
    private readonly journal: Journal,
    private readonly dice: Dice,
  ) {}

  /** One command after another. A lane starts with the one that it was killed in. */
  async write(lane: string): Promise<void> {
    const earlier = only('sent', this.journal.read()).filter((sent) => sent.lane === lane);
    if (earlier.at(-1)?.isKeyed) await this.send(earlier.at(-1)!);
    for (let count = earlier.length; await this.goesOn(); count++) {
      const sent = this.invent(lane, `${lane}/${count}`);
      const result = await this.send(sent);
      if (!result) continue;
      if (sent.isKeyed && this.dice.oneIn(8)) await this.send(sent);
      // Only this lane changes its users, so it must look before it goes on.
      if (sent.input.email) await this.excusing(this.readOwnEmail(sent, result));
      if (sent.command === 'Add') void this.excusing(this.readOwnCount(sent, result));
    }
  }

  async read(): Promise<void> {
    while (await this.goesOn()) await this.excusing(this.readAnything());
  }

  async maintain(job: 'rebuild' | 'verify', projection: string): Promise<void> {
    const work = async () => {
      if (job === 'rebuild') {
        await this.app.rebuild(projection);
        return this.journal.write({ kind: 'rebuilt', projection });
      }
      const report = await this.app.verify(projection);
      this.journal.write({ kind: 'verified', projection });
      if (!report.ok) this.journal.write({ kind: 'violation', message: `verify found ${JSON.stringify(report)}` });
    };
    await this.excusing(work(), 'aborted', 'not-ready', 'closed');
  }

  private invent(lane: string, token: string): Sent {
    const { dice } = this;
    const sent = { kind: 'sent', lane, isKeyed: true } as const;
    if (!dice.oneIn(3)) {
      const id = dice.pick(dice.oneIn(2) ? COUNTERS : COUNTERS.slice(0, 3));
      const amounts = Array.from({ length: 1 + dice.below(3) }, () => 1 + dice.below(999));
      return { ...sent, command: 'Add', input: { id, token, amounts }, isKeyed: !dice.oneIn(3) };
    }
    const id = `${lane}.${dice.below(2)}`;
    if (dice.oneIn(3)) return { ...sent, command: 'DeleteUser', input: { id, token } };
    const email = dice.pick(ADDRESSES);
    return { ...sent, command: 'TakeEmail', input: { id, token, email: dice.oneIn(2) ? email : email.toUpperCase() } };
  }

  private async send(sent: Sent): Promise<Dispatched | undefined> {
    const { token } = sent.input;
    for (; ; await setTimeout(PACE_MS)) {
      this.journal.write(sent);
      try {
        const result = await this.app.dispatch(sent.command, sent.input, sent.isKeyed ? { idempotencyKey: token } : {});
        this.journal.write({ kind: 'acknowledged', token, result });
        return result;
      } catch (error) {
        const code = this.codeOf(error, REFUSALS);
        this.journal.write({ kind: 'failed', token, code });
        if (!sent.isKeyed || !EXCUSED.includes(code)) return undefined;
      }
    }
  }

  private async readOwnCount({ input: { id } }: Sent, { position, revision }: Dispatched): Promise<void> {
    const projection = this.dice.pick(this.tallies);
    const found = await this.app.query(projection).get(id, projection.inline ? {} : { waitFor: position });
    this.journal.write({ kind: 'row', projection: projection.name, id, row: found?.row ?? null, sees: { revision } });
  }

  private async readOwnEmail({ input: { id, email = '' } }: Sent, { position }: Dispatched): Promise<void> {
    const found = await this.app.query(users).index.byEmail.get(email, { waitFor: position, timeout: 1_000 });
    this.journal.write({ kind: 'owner', email, expected: id, found: found?.id ?? null });
  }

  private async readAnything(): Promise<void> {
    const { name: projection, inline } = this.dice.pick(this.tallies);
    const table = this.app.query<{ kind: string; count: number }, { byKind: { key: 'kind'; copy: 'all' } }>(projection);
    const waits = this.dice.oneIn(3);
    const sees = waits || inline ? { allBefore: Date.now() } : undefined;
    const { items } = await table.index.byKind.list('counter', { timeout: 1_000, ...(waits && { waitFor: 'latest' }) });
    this.journal.write({ kind: 'listing', projection, entries: items.length });
    for (const found of items.length > 0 ? [items[0]!, this.dice.pick(items)] : []) {
      this.journal.write({ kind: 'row', projection, ...found, sees });
    }
  }

  private async goesOn(): Promise<boolean> {
    await setTimeout(this.dice.below(2 * PACE_MS));
    return !this.isStopping;
  }

  private async excusing(call: Promise<unknown>, ...codes: string[]): Promise<void> {
    await call.catch((error) => this.codeOf(error, this.isStopping ? [...codes, 'closed'] : codes));
  }

  private codeOf(error: unknown, alsoExcused: readonly string[]): string {
    const code = error instanceof IndexTableError ? error.code : 'unwrapped';
    if (![...EXCUSED, ...alsoExcused].includes(code)) {
      this.journal.write({ kind: 'violation', message: `a call failed with ${code}: ${(error as Error)?.stack}` });
    }
    return code;
  }
}
