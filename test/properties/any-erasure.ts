import fc from 'fast-check';
import type { App, AppOptions, PortableEvent } from 'indextable';
import { expect, test } from 'vitest';
import { collect, latest, openApp, setUps } from '../support/apps.js';
import { logServerAt } from '../support/logs.js';
import { seed } from '../support/seed.js';
import { ClubModel, idOf, type Command } from './club-model.js';
import { anyEvents, anyLayouts, anyStepWith, anyTuning, EMAILS, MEMBERS, type Step } from './club-steps.js';
import { clubWith, member, PLANS, type Fact, type Layouts } from './club.js';
import { fromUnits } from './exact-decimals.js';
import { entriesOf, groupsOf } from './nested-loops.js';

const NAMES = Object.keys(PLANS);

/** Never erased, as the idempotency key of a command without events needs some event to move with. */
const FOUNDING: Fact = {
  stream: 'order-first',
  type: 'OrderSet',
  data: { memberId: '0', address: { city: 'Oslo' }, cents: 1 },
};

const codeOf = (error: { code?: string }) => error.code ?? Promise.reject(error as Error);

/** Does each thing to an app and to the model, and expects the same of both. */
class Trial {
  /** By paused projection: how many events had been appended by then. */
  private readonly pausedAt = new Map<string, number>();
  private app!: App;
  private options!: AppOptions;
  private probes = 0;

  constructor(
    private readonly model: ClubModel,
    private readonly layouts: Layouts,
    /** How often each thing has happened, in all trials. */
    private readonly seen: Record<string, number>,
  ) {}

  async open(options: AppOptions) {
    await this.close();
    this.options = { ...this.options, ...options };
    this.app = (await openApp(clubWith(this.layouts), this.options)) as App;
  }

  close = async () => this.app?.close();
  export = () => collect(this.app.export());

  async take(...steps: Step[]) {
    const { model } = this;
    for (const step of steps) {
      const { app } = this;
      if ('commands' in step) {
        for (const command of [...step.commands, step.commands[0]!]) await this.dispatch(command);
      } else if ('import' in step) {
        const count = model.import(step.import);
        expect(await app.import(step.import)).toMatchObject({ count, skipped: step.import.length - count });
      } else if ('erase' in step) {
        for (let left = step.twice ? 2 : 1; left > 0; left--) {
          const expected = model.erase([step.erase].flat());
          expect((await app.erase(step.erase)).streams).toEqual(expected);
          if (expected.some(({ events }) => events > 0)) this.count('erased');
        }
      } else if ('redact' in step) {
        const expected = model.redact(step.redact, step.changes);
        expect(await app.redact(step.redact, step.changes).then(({ streams }) => streams[0]!.events, codeOf)).toBe(
          expected,
        );
        if (Number(expected) > 0) this.count('redacted');
      } else if ('pauseOrResume' in step) {
        await (this.pausedAt.has(step.pauseOrResume)
          ? this.resume(step.pauseOrResume)
          : this.pause(step.pauseOrResume));
      } else if ('rebuild' in step) await this.resume(step.rebuild).then(() => app.rebuild(step.rebuild));
      else if ('restart' in step) await this.open({ tuning: step.restart });
      else await this.compare('between steps');
    }
  }

  async importAgain(older: PortableEvent[]) {
    expect(await this.app.import(older)).toMatchObject({ count: 0 });
  }

  async rebuildAll() {
    await this.resume(...NAMES);
    await this.app.rebuild(NAMES);
  }

  async moveTo(options: AppOptions) {
    const exported = await this.export();
    await this.open(options);
    this.pausedAt.clear();
    this.model.move();
    expect(await this.app.import(exported)).toMatchObject({ count: this.model.events.length });
  }

  async compare(when: string) {
    const { app, model } = this;
    await Promise.all(NAMES.map((name) => this.compareTables(name, `${name}, ${when}`)));
    const events = (await collect(app.readAll())).map(({ stream, type, data }) => ({ stream, type, data }));
    expect(events, when).toEqual(model.events);
    const states = await Promise.all(MEMBERS.map(async (stream) => (await app.load(member, idOf(stream))).state));
    expect(states, when).toEqual(MEMBERS.map((stream) => model.stateOf(stream)));
  }

  /** A new member asks for each email, and gives it up again. Each erased stream is sent a command. */
  async probeKeys() {
    const stream = `member-new${this.probes++}`;
    for (const email of EMAILS) await this.dispatch({ name: 'SetProfile', stream, data: { email, city: 'Oslo' } });
    await this.dispatch({ name: 'Leave', stream, data: {} });
    for (const stream of this.model.erased) {
      if (stream.startsWith('member')) await this.dispatch({ name: 'Leave', stream, data: {} });
      if (stream.startsWith('order')) await this.dispatch({ name: 'SetOrder', stream, data: FOUNDING.data });
    }
  }

  async verify() {
    await this.resume(...NAMES);
    await this.compare('once resumed');
    const reports = await Promise.all(NAMES.map((name) => this.app.verify(name)));
    const shared = EMAILS.map((email) => this.model.holdersOf(email).sort()).filter((holders) => holders.length > 1);
    for (const [at, { ok, differences, duplicates }] of reports.entries()) {
      const expected = PLANS[NAMES[at]!]!.category?.includes('member') === false ? [] : shared.sort();
      expect([differences, duplicates.map(({ streams }) => streams).sort()], NAMES[at]).toEqual([[], expected]);
      expect(ok, NAMES[at]).toBe(expected.length === 0);
    }
    expect((await this.app.status()).erasures).toEqual([]);
  }

  private async dispatch(command: Command) {
    const { name, stream, data, key } = command;
    const expected = this.model.dispatch(command);
    const sending = this.app.dispatch(name, { id: idOf(stream), data }, { idempotencyKey: key });
    const outcome = await sending.then(() => 'ok', codeOf);
    expect(outcome, JSON.stringify(command)).toBeOneOf(expected);
    this.count(outcome);
  }

  /** It catches up first, so that the model knows where it stands. An inline projection would go on. */
  private async pause(name: string) {
    if (this.layouts[name]!.inline) return;
    await collect(this.app.query(name).scan(latest));
    await this.app.pause(name);
    this.pausedAt.set(name, this.model.appended);
  }

  private async resume(...names: string[]) {
    for (const name of names) if (this.pausedAt.delete(name)) await this.app.resume(name);
  }

  private async compareTables(name: string, label: string) {
    const [table, { indexes, totals }, upTo] = [this.app.query(name), PLANS[name]!, this.pausedAt.get(name)];
    const { rows, parked } = this.model.replay(name, upTo);
    const toFound = ({ id, row }: { id: string; row: unknown }) => ({ id, row });
    expect(await collect(table.scan(upTo === undefined ? latest : {})), label).toEqual(rows.map(toFound));
    for (const [each, index] of Object.entries(indexes)) {
      const entries = entriesOf(index, rows).map(toFound);
      expect(await collect(table.index[each]!.iterate([])), `${each} of ${label}`).toEqual(entries);
      // A lookup hides an entry that its row no longer gives; a count does not.
      expect(await table.index[each]!.count([]), `${each} of ${label}`).toBe(entries.length);
    }
    for (const [each, definition] of Object.entries(totals)) {
      const groups = groupsOf(definition, rows).map(({ parts, count, units }) => ({
        ...{ key: parts.length === 1 ? parts[0] : parts, count },
        sum: Object.fromEntries(definition.sum.map((path) => [path, fromUnits(units[path]!)])),
      }));
      expect((await table.totals[each]!.list([], { limit: 10_000 })).items, `${each} of ${label}`).toEqual(groups);
    }
    const listed = await collect(this.app.parked(name).list());
    expect(
      listed.map(({ id, stream, error }) => ({ id, stream, fails: error !== null })),
      `parked in ${label}`,
    ).toEqual(parked);
    if (parked.length > 0) this.count('parked');
  }

  private count(what: string) {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  }
}

/** `slow` adds rebuilds between erasures, erasures after the move, and MongoDB, which is slow to create so many tables. */
export function testAnyErasure({ runs, steps, slow }: { runs: number; steps: number; slow: boolean }): void {
  test.for(setUps.filter(({ name, available }) => available && (slow || !name.includes('mongodb'))))(
    'after any erasures, every table equals a replay of the events that are left, with the $name',
    { timeout: 3_600_000 },
    async ({ name, fresh, takesInline }) => {
      const isBuiltIn = name.startsWith('built-in');
      const anySteps = fc.array(anyStepWith({ redacts: isBuiltIn, slow }), { minLength: steps, maxLength: steps });
      const anyRun = fc.record({
        ...{ layouts: anyLayouts(takesInline), tuning: anyTuning, first: anyEvents(40) },
        ...{ early: anySteps, late: anySteps, moved: anySteps },
      });
      const seen: Record<string, number> = {};
      const property = fc.asyncProperty(anyRun, async ({ layouts, tuning, first, early, late, moved }) => {
        const trial = new Trial(new ClubModel(isBuiltIn), layouts, seen);
        try {
          const options = await fresh();
          await trial.open({ ...options, tuning });
          await trial.take({ import: [FOUNDING, ...first] }, ...early);
          const older = await trial.export();
          await trial.take(...late);
          await trial.compare('live');
          await trial.probeKeys();
          if (options.log) logServerAt(options.log).database.scavenge();
          await trial.open({});
          await trial.compare('after a restart');
          await trial.importAgain(older);
          await trial.compare('after importing an older export');
          await trial.probeKeys();
          await trial.verify();
          await trial.rebuildAll();
          await trial.compare('after a rebuild');
          await trial.moveTo(await fresh());
          await trial.compare('after a move');
          await trial.probeKeys();
          if (!slow) return;
          await trial.take(...moved);
          await trial.importAgain(older);
          await trial.verify();
        } finally {
          await trial.close();
        }
      });
      const wanted = ['erased', 'parked', 'duplicate-key', 'stream-deleted', ...(isBuiltIn ? ['redacted'] : [])];
      // A few runs on a new seed may not come upon each of them.
      for (let more = 0; more < 8 && wanted.some((outcome) => !(outcome in seen)); more++) {
        // Without a bias, even the first run draws from all the values.
        await fc.assert(property, { seed: seed + more, numRuns: runs, endOnFailure: true, unbiased: true });
      }
      expect(Object.keys(seen)).toEqual(expect.arrayContaining(wanted));
    },
  );
}
