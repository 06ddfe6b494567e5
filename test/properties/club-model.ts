import { DECISIONS, PLANS, type Fact } from './club.js';
import type { Branch, JoinedRow } from './nested-loops.js';

// What the club's app must do, said with one array of events. It shares no code with the library.

export interface Command {
  name: keyof typeof DECISIONS;
  stream: string;
  data: Branch;
  key?: string;
}

export const idOf = (stream: string) => stream.split('-')[1]!;

export class ClubModel {
  readonly erased = new Set<string>();
  /** Each event keeps its number, whatever is erased before it. */
  private log: (Fact & { number: number })[] = [];
  /** By idempotency key. A redaction takes the request away, and any command then counts as its repeat. */
  private readonly uses = new Map<string, { stream: string; request?: string }>();
  appended = 0;

  /** On EventStoreDB, an idempotency key that was used for an erased stream conflicts with any command that would succeed. */
  constructor(private readonly freesKeys: boolean) {}

  get events(): Fact[] {
    return this.log.map(({ stream, type, data }) => ({ stream, type, data }));
  }

  /** Gives how many it has appended. */
  import(events: Fact[]): number {
    const taken = events.filter(({ stream }) => !this.erased.has(stream));
    for (const event of taken) this.log.push({ ...event, number: this.appended++ });
    return taken.length;
  }

  /** Gives the outcomes that are right: `ok`, or an error's code. */
  dispatch({ name, stream, data, key }: Command): string[] {
    const [request, use] = [JSON.stringify([name, stream, data]), key && this.uses.get(key)];
    const ofKey = use ? [(use.request ?? request) === request ? 'ok' : 'idempotency-conflict'] : [];
    // Neither appends anything, and which of the two the app sees first depends on its cache.
    if (this.erased.has(stream)) return ['stream-deleted', ...ofKey];
    if (use && !this.erased.has(use.stream)) return ofKey;
    const decided = DECISIONS[name](this.stateOf(stream), data);
    if (!decided) return ['rejected', ...ofKey];
    const holders = name === 'SetProfile' ? this.holdersOf(data.email as string) : [];
    if (holders.length > 0 && !holders.includes(stream)) return ['duplicate-key', ...ofKey];
    if (use) return ofKey;
    this.import(decided.map((event) => ({ stream, ...event })));
    if (key) this.uses.set(key, { stream, request });
    return ['ok'];
  }

  erase(streams: string[]) {
    return [...new Set(streams)].map((stream) => {
      const [before, wasErased] = [this.log.length, this.erased.has(stream)];
      this.erased.add(stream);
      this.log = this.log.filter((event) => event.stream !== stream);
      for (const [key, use] of this.uses) {
        if (use.stream === stream && this.freesKeys) this.uses.delete(key);
        else if (use.stream === stream) use.request = 'none';
      }
      return { stream, events: before - this.log.length, wasErased };
    });
  }

  /** Gives how many events it has changed, or the error's code. */
  redact(stream: string, changes: Record<string, Branch>): number | string {
    if (this.erased.has(stream)) return 'stream-deleted';
    const own = this.log.filter((event) => event.stream === stream);
    if (own.length === 0) return 'not-found';
    let changed = 0;
    for (const event of own) {
      const data = structuredClone(event.data);
      for (const [path, value] of Object.entries(changes[event.type] ?? {})) {
        const steps = path.split('.');
        steps.slice(0, -1).reduce((tree, step) => tree[step] as Branch, data)[steps.at(-1)!] = value;
      }
      if (JSON.stringify(data) !== JSON.stringify(event.data)) changed++;
      event.data = data;
    }
    for (const use of this.uses.values()) if (changed > 0 && use.stream === stream) delete use.request;
    return changed;
  }

  /** An export has no idempotency key of an erased stream. */
  move() {
    for (const [key, { stream }] of this.uses) if (this.erased.has(stream)) this.uses.delete(key);
  }

  stateOf(stream: string): Branch | null {
    const last = this.log.findLast((event) => event.stream === stream && event.type !== 'Paid');
    return last?.type === 'ProfileSet' ? last.data : null;
  }

  /** An import or a redaction can give an email to more than one. */
  holdersOf(email: string): string[] {
    const holds = (stream: string) => (this.stateOf(stream)?.email as string)?.toLowerCase() === email.toLowerCase();
    return [...new Set(this.log.map(({ stream }) => stream))].filter(holds);
  }

  /** A projection's rows and parked events, from those of the first `upTo` events that are left. */
  replay(name: string, upTo = Infinity) {
    const { category, id = ({ stream }) => [idOf(stream)], on, joins = {}, computed = {} } = PLANS[name]!;
    const [folded, parked] = [new Map<string, Branch>(), [] as { id: string; stream: string; fails: boolean }[]];
    for (const event of this.log) {
      const { stream, type, number } = event;
      if (number >= upTo || !on[type] || category?.includes(stream.split('-')[0]!) === false) continue;
      for (const each of id(event)) {
        const waits = parked.some((earlier) => earlier.id === each);
        try {
          if (waits) throw new Error('An earlier event is parked');
          const row = on[type](folded.get(each) ?? null, event);
          if (row) folded.set(each, row);
          else folded.delete(each);
        } catch {
          parked.push({ id: each, stream, fails: !waits });
        }
      }
    }
    const rows = [...folded].map(([id, own]): JoinedRow => {
      const row = { ...own };
      for (const [field, { from, by, copy }] of Object.entries(joins)) {
        const source = this.replay(from, upTo).rows.find((other) => other.id === own[by]);
        row[field] = source ? Object.fromEntries(copy.map((copied) => [copied, source.row[copied]])) : null;
      }
      return { id, row, computed: Object.fromEntries(Object.entries(computed).map(([key, of]) => [key, of(row)])) };
    });
    const byId = (one: { id: string }, other: { id: string }) => Number(one.id > other.id) - Number(one.id < other.id);
    return { rows: rows.sort(byId), parked: parked.sort(byId) };
  }
}
