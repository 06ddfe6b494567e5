import { EVERY_KEY } from '../../keys/key-range.js';
import type { Store } from '../../store/store.js';
import type { StoreClock } from '../../store/store-clock.js';
import { keysOf, TableReader } from '../../store/table-reader.js';
import { OFFERS, type Offer, type OfferedAppend } from './offers.js';
import type { Tail } from './tail.js';

/** A writer that knows of no others looks for offers only once both of these have passed. */
const LOOK_AFTER = { pages: 8, ms: 50 };
/** After a new offer, it looks before every page for this long. */
const ATTENTIVE_MS = 1_000;
/** A live writer renews its offer far sooner. What a dead one left must not take effect much later. */
const OFFER_LIFE_MS = 10_000;
const OFFERS_READ = 1_000;

/** Another writer's append. */
export interface Carried extends OfferedAppend {
  readonly writer: string;
  readonly patience: number;
}

/** Collects the other writers' offers, for the pages that this one writes. */
export class Carrier {
  private readonly reader: TableReader<Offer>;
  /** By writer: its latest offer, and the appends of it that may yet land. */
  private readonly offers = new Map<string, { readonly offer: Offer; readonly appends: Map<string, Carried> }>();
  private attentiveUntil = 0;
  /** When it last found a new offer, by `performance.now`. */
  lastOfferAt = -Infinity;
  private lastLook = { at: performance.now(), pagesSince: 0 };
  /** Until when it writes no page, for a writer that it cannot carry. */
  yieldsUntil = 0;

  constructor(
    private readonly self: string,
    private readonly store: Store,
    private readonly clock: StoreClock,
    private readonly tail: Tail,
  ) {
    this.reader = new TableReader(store, OFFERS);
  }

  get isAttentive(): boolean {
    return performance.now() < this.attentiveUntil;
  }

  beAttentive(): void {
    this.attentiveUntil = performance.now() + ATTENTIVE_MS;
  }

  get appends(): Carried[] {
    const all: Carried[] = [];
    for (const { offer, appends } of this.offers.values()) if (this.isLive(offer)) all.push(...appends.values());
    return all;
  }

  /** Call it before each page. It costs a lone writer no wait, and a failure only delays the others. */
  async lookIfDue(inline: string): Promise<void> {
    const { lastLook, isAttentive } = this;
    const isDue = ++lastLook.pagesSince > LOOK_AFTER.pages && performance.now() > lastLook.at + LOOK_AFTER.ms;
    if (!isAttentive && !isDue) return;
    this.lastLook = { at: performance.now(), pagesSince: 0 };
    const looking = this.look(inline).catch(() => undefined);
    if (isAttentive) await looking;
  }

  drop(writer: string, append: OfferedAppend): void {
    this.offers.get(writer)?.appends.delete(append.id);
  }

  /** For when another writer has taken over. */
  dropAll(): void {
    this.offers.clear();
    this.lastOfferAt = -Infinity;
  }

  private async look(inline: string): Promise<void> {
    const { items } = await this.reader.scan(EVERY_KEY, OFFERS_READ);
    const others = items.filter(({ key }) => key !== this.self);
    if (others.length > 0) await this.clock.synchronise();
    for (const writer of this.offers.keys()) if (!others.some(({ key }) => key === writer)) this.offers.delete(writer);
    for (const { key: writer, value: offer } of others) {
      // One from beyond the tail is read again, once the page that this writer is about to lose has brought it there.
      if (this.offers.get(writer)?.offer.serial === offer.serial || offer.end > this.tail.end) continue;
      if (!this.isLive(offer)) continue;
      const appends = new Map(this.accept(writer, offer, inline).map((append) => [append.id, append]));
      this.offers.set(writer, { offer, appends });
    }
    const deletes = keysOf(others.filter(({ value }) => !this.isLive(value)));
    if (deletes.length > 0) this.store.commit({ writes: [{ table: OFFERS, deletes }] }).catch(() => undefined);
  }

  private accept(writer: string, offer: Offer, inline: string): Carried[] {
    const { patience, end, token } = offer;
    // One from a log that was since replaced by a backup would bring false revisions.
    if (!this.tail.hasEndedAt(end, token ?? undefined)) return [];
    this.beAttentive();
    if (offer.inline !== inline) {
      this.yieldsUntil = performance.now() + 2 * patience;
      return [];
    }
    this.lastOfferAt = performance.now();
    return (JSON.parse(offer.appends) as OfferedAppend[]).map(({ id, parts }) => {
      // The writer has looked these up already. A stream's first part expects the revision that it found.
      for (const { stream, expected } of parts) this.tail.remember(stream, expected, end);
      return { id, parts, writer, patience };
    });
  }

  private isLive({ madeAt }: Offer): boolean {
    return Math.abs(this.clock.now() - madeAt) < OFFER_LIFE_MS;
  }
}
