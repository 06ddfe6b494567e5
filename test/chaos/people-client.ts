import { setTimeout } from 'node:timers/promises';
import type { App } from 'indextable';
import type { Client } from './client.js';
import type { Dice } from './dice.js';
import type { Journal, Sent } from './journal.js';
import { blotOf, CLUBS, handleOf, person, personalValuesIn, secretOf } from './people.js';

const PACE_MS = 400;
/** For each of four writers, so there is one every few seconds in all. */
const AMENDMENT_PACE_MS = 8_000;
/** A new id comes into use this often. Going by the clock, all processes deal with the same few people. */
const NEW_ID_MS = 1_000;
const IDS_IN_USE = 8;

/** Enrols, changes, erases and reads people, and notes the answers for the checker. */
export class PeopleClient {
  /** The latest whom this process has written to, and so has in its caches. */
  #acquaintances: string[] = [];
  #lastAmended?: string;

  constructor(
    private readonly app: App,
    private readonly client: Client,
    private readonly journal: Journal,
    private readonly dice: Dice,
  ) {}

  async write(lane: string): Promise<void> {
    for (let count = await this.client.resume(lane); await this.client.goesOn(PACE_MS); count++) {
      const sent = this.invent(lane, `${lane}/${count}`);
      const { id } = sent.input;
      if (await this.client.send(sent)) {
        this.#acquaintances = [...this.#acquaintances.filter((each) => each !== id), id].slice(-IDS_IN_USE);
      }
      if (this.dice.oneIn(2)) void this.look(this.someone());
    }
  }

  async read(): Promise<void> {
    while (await this.client.goesOn(PACE_MS)) await this.look(this.someone());
  }

  /** Nothing waits for it, so closing the app may cut an amendment short. */
  async amend(name: string, canRedact: boolean): Promise<void> {
    const { app, client, dice, journal } = this;
    for (;;) {
      await setTimeout(dice.below(2 * AMENDMENT_PACE_MS), undefined, { ref: false });
      if (client.isStopping) return;
      if (this.#acquaintances.length === 0) continue;
      if (dice.oneIn(5)) {
        // The faults' own rebuilds would too seldom be under way at the right moment.
        void client.maintain('rebuild', dice.pick(['friends', 'clubs']));
        await setTimeout(dice.below(1_000));
      }
      const id = (this.#lastAmended = dice.pick(this.#acquaintances));
      const [stream, token] = [`person-${id}`, `${name}/${Date.now()}`];
      const how = canRedact && dice.oneIn(3) ? 'redact' : 'erase';
      const blot = { secret: blotOf(token) };
      const changes = { Enrolled: { ...blot, handle: `hidden ${id}` }, Changed: blot };
      journal.write({ kind: 'amending', how, id, token });
      try {
        await (how === 'erase' ? app.erase(stream) : app.redact(stream, changes));
      } catch (error) {
        const excused = [...(how === 'redact' ? ['stream-deleted'] : []), ...(client.isStopping ? ['closed'] : [])];
        const code = client.codeOf(error, excused);
        journal.write({ kind: 'notAmended', token, code });
        continue;
      }
      journal.write({ kind: 'amended', token });
      // The checker goes by whole milliseconds.
      await setTimeout(2);
      await Promise.all(Object.keys(this.readsOf(id)).map((source) => this.look(id, source)));
    }
  }

  private invent(lane: string, token: string): Sent {
    const { dice } = this;
    const sent = { kind: 'sent', lane, isKeyed: true } as const;
    const details = { token, secret: secretOf(token), friendId: this.someone(), club: dice.pick(CLUBS) };
    if (dice.oneIn(2)) return { ...sent, command: 'Change', input: { id: this.someone(), ...details } };
    const id = idAt(dice.below(3));
    const firstHolder = dice.oneIn(2) ? id : dice.pick([this.someone(), this.#lastAmended ?? id]);
    return { ...sent, command: 'Enrol', input: { id, ...details, handle: handleOf(firstHolder) } };
  }

  private someone(): string {
    const { dice } = this;
    const recent = idAt(dice.below(IDS_IN_USE));
    if (dice.oneIn(6)) return this.#lastAmended ?? recent;
    return dice.oneIn(3) ? recent : dice.pick([recent, ...this.#acquaintances]);
  }

  private async look(id: string, source = this.dice.pick(Object.keys(this.readsOf(id)))): Promise<void> {
    const note = async () => {
      const since = Date.now();
      const values = personalValuesIn(JSON.stringify([await this.readsOf(id)[source]!()]));
      this.journal.write({ kind: 'shown', source, since, values });
    };
    await this.client.excusing(note());
  }

  /** None waits for a position, as an amendment must show without that. */
  private readsOf(id: string): Record<string, () => Promise<unknown>> {
    const { app } = this;
    const all = { limit: 10_000 };
    return {
      load: () => app.load(person, id),
      read: () => collect(app.read(person, id)),
      people: () => app.query('people').get(id),
      'people.history': () => collect(app.query('people').history(id)),
      'people.byHandle': () => app.query('people').index.byHandle!.list([], all),
      friends: () => collect(app.query('friends').scan()),
      'friends.bySecret': () => app.query('friends').totals.bySecret!.list([], all),
      clubs: () => collect(app.query('clubs').scan()),
    };
  }
}

const idAt = (age: number) => `p${Math.floor(Date.now() / NEW_ID_MS) - age}`;

async function collect(items: AsyncIterable<unknown>): Promise<unknown[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
