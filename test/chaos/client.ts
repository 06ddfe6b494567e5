import { setTimeout } from 'node:timers/promises';
import { IndexTableError, type App, type Dispatched } from 'indextable';
import { ADDRESSES, COUNTERS, type ChaosApp } from './app.js';
import { ACCOUNTS, OPENING_BALANCE } from './bank.js';
import type { Dice } from './dice.js';
import { emailIn } from './history.js';
import { joinedReadsOf } from './joined-reads.js';
import { only, type Journal, type Sent } from './journal.js';
import type { Part } from './player.js';
import { SINCE } from './releases.js';

const PACE_MS = 120;
const JOIN_PATIENCE_MS = 30_000;
const DESKS = 8;
const REFUSALS = ['duplicate-key', 'rejected'];
/** What a fault may make a call fail with. Any other failure is a violation. */
const EXCUSED = ['unavailable', 'outcome-unknown', 'timeout', 'revision-conflict'];
/** What old code may fail with once newer code has written, and new code until its tables are built. */
const EXCUSED_BY_DEPLOYS = ['invalid-event', 'halted', 'not-ready'];

/** Sends commands and queries at a modest pace, and notes the answers for the checker. */
export class Client {
  isStopping = false;

  constructor(
    private readonly app: App,
    private readonly tables: ChaosApp,
    private readonly part: Pick<Part, 'release' | 'hasDeploys'>,
    private readonly journal: Journal,
    private readonly dice: Dice,
  ) {}

  /** A lane starts with the command that it was killed in. Gives a number that none of its tokens has. */
  async resume(lane: string): Promise<number> {
    const earlier = only('sent', this.journal.read()).filter((sent) => sent.lane === lane);
    if (earlier.at(-1)?.isKeyed) await this.send(earlier.at(-1)!);
    return earlier.length;
  }

  /** One command after another. */
  async write(lane: string): Promise<void> {
    for (let count = await this.resume(lane); await this.goesOn(); count++) {
      const sent = this.invent(lane, `${lane}/${count}`);
      const result = await this.send(sent);
      if (!result) continue;
      if (sent.isKeyed && this.dice.oneIn(8)) await this.send(sent);
      // Only this lane changes its users, so it must look before it goes on.
      if (sent.input.email) await this.excusing(this.readOwnEmail(sent, result));
      if (sent.command !== 'Add') continue;
      void this.excusing(this.readOwnCount(sent, result));
      // With such small batches the joins would fall behind for good, and no read of them would ever be checked.
      if (this.dice.oneIn(4)) await this.excusing(this.readOwnJoin(sent, result, JOIN_PATIENCE_MS));
      else void this.excusing(this.readOwnJoin(sent, result));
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
      const isRight = this.part.hasDeploys ? report.differences.length === 0 : report.ok;
      if (!isRight) this.journal.write({ kind: 'violation', message: `verify found ${JSON.stringify(report)}` });
    };
    await this.excusing(work(), 'aborted', 'not-ready', 'closed');
  }

  private invent(lane: string, token: string): Sent {
    const { dice } = this;
    const sent = { kind: 'sent', lane, isKeyed: true } as const;
    if (dice.oneIn(8)) return { ...sent, ...this.inventTransfer(token) };
    if (!dice.oneIn(3)) {
      const id = dice.pick(dice.oneIn(2) ? COUNTERS : COUNTERS.slice(0, 3));
      const amounts = Array.from({ length: 1 + dice.below(3) }, () => 1 + dice.below(999));
      return { ...sent, command: 'Add', input: { id, token, amounts }, isKeyed: !dice.oneIn(3) };
    }
    // Old code can do nothing with a user whom newer code has touched, so it needs more of them.
    const id = `${lane}.${dice.below(this.part.hasDeploys ? 3 : 2)}`;
    if (dice.oneIn(3)) return { ...sent, command: 'DeleteUser', input: { id, token } };
    const email = (this.part.hasDeploys && dice.oneIn(4) ? ' ' : '') + dice.pick(ADDRESSES);
    return { ...sent, command: 'TakeEmail', input: { id, token, email: dice.oneIn(2) ? email : email.toUpperCase() } };
  }

  private inventTransfer(token: string): Pick<Sent, 'command' | 'input'> {
    const { dice, part } = this;
    const isExpress = part.release >= SINCE.expressRequests && dice.oneIn(3);
    const input = {
      ...{ id: `d${dice.below(DESKS)}`, token, from: dice.pick(ACCOUNTS), to: dice.pick(ACCOUNTS) },
      amount: 1 + dice.below(OPENING_BALANCE),
      // With deploys, some timers must outlive the release that set them.
      delayMs: dice.below(part.hasDeploys ? 20_000 : 3_000),
      stumbles: dice.oneIn(3) ? dice.pick(['halfway', 'at the end'] as const) : undefined,
    };
    return { command: isExpress ? 'RequestExpress' : 'RequestTransfer', input };
  }

  async send(sent: Sent): Promise<Dispatched | undefined> {
    const { token, secret } = sent.input;
    for (; ; await setTimeout(PACE_MS)) {
      this.journal.write(sent);
      try {
        const idempotencyKey = sent.isKeyed ? (secret ?? token) : undefined;
        const options = { metadata: { release: this.part.release }, idempotencyKey };
        const result = await this.app.dispatch(sent.command, sent.input, options);
        this.journal.write({ kind: 'acknowledged', token, result });
        return result;
      } catch (error) {
        const code = this.codeOf(error, secret ? [...REFUSALS, 'stream-deleted'] : REFUSALS);
        this.journal.write({ kind: 'failed', token, code });
        if (!sent.isKeyed || !EXCUSED.includes(code)) return undefined;
      }
    }
  }

  private async readOwnCount({ input: { id } }: Sent, { position, revision }: Dispatched): Promise<void> {
    const projection = this.dice.pick(this.tables.tallies);
    const found = await this.app.query(projection).get(id, projection.inline ? {} : { waitFor: position });
    const [row, { release }] = [found?.row ?? null, this.part];
    this.journal.write({ kind: 'row', projection: projection.name, id, release, row, sees: { revision } });
  }

  private async readOwnJoin(
    { input: { id } }: Sent,
    { position, revision }: Dispatched,
    timeout?: number,
  ): Promise<void> {
    const { name: projection, inline } = this.dice.pick(this.tables.joined);
    const { read, givesAll } = this.dice.pick(joinedReadsOf(this.app, projection, this.part.release));
    const answer = await read(id, inline ? {} : { waitFor: position, timeout });
    this.journal.write({ kind: 'joined', projection, id, revision, answer });
    if (givesAll) this.journal.write({ kind: 'listing', projection, entries: (answer.rows ?? answer.sums)!.length });
  }

  private async readOwnEmail({ input: { id, email = '' } }: Sent, { position }: Dispatched): Promise<void> {
    const { byEmail } = this.app.query(this.tables.users).index;
    const [key, wait] = [emailIn(this.part.release, email), { waitFor: position, timeout: 1_000 }];
    // `get` fails if two rows have the key, which a writer without the rule may bring about.
    const items = this.part.hasDeploys ? (await byEmail.list(key, wait)).items : [await byEmail.get(key, wait)];
    this.journal.write({ kind: 'owner', email, expected: id, found: items.flatMap((item) => item?.id ?? []) });
  }

  private async readAnything(): Promise<void> {
    const { name: projection, inline } = this.dice.pick(this.tables.tallies);
    const table = this.app.query<{ kind: string; count: number }, { byKind: { key: 'kind'; copy: 'all' } }>(projection);
    const waits = this.dice.oneIn(3);
    const sees = waits || inline ? { allBefore: Date.now() } : undefined;
    const { items } = await table.index.byKind.list('counter', { timeout: 1_000, ...(waits && { waitFor: 'latest' }) });
    this.journal.write({ kind: 'listing', projection, entries: items.length });
    for (const found of items.length > 0 ? [items[0]!, this.dice.pick(items)] : []) {
      this.journal.write({ kind: 'row', projection, ...found, release: this.part.release, sees });
    }
  }

  async goesOn(paceMs = PACE_MS): Promise<boolean> {
    await setTimeout(this.dice.below(2 * paceMs));
    return !this.isStopping;
  }

  async excusing(call: Promise<unknown>, ...codes: string[]): Promise<void> {
    await call.catch((error) => this.codeOf(error, this.isStopping ? [...codes, 'closed'] : codes));
  }

  codeOf(error: unknown, alsoExcused: readonly string[]): string {
    const code = error instanceof IndexTableError ? error.code : 'unwrapped';
    if (![...EXCUSED, ...alsoExcused, ...(this.part.hasDeploys ? EXCUSED_BY_DEPLOYS : [])].includes(code)) {
      this.journal.write({ kind: 'violation', message: `a call failed with ${code}: ${(error as Error)?.stack}` });
    }
    return code;
  }
}
