import {
  asapScheduler,
  auditTime,
  BehaviorSubject,
  EMPTY,
  Observable,
  switchMap,
  type Subscriber,
  type Subscription,
} from 'rxjs';
import type { Commit } from './store.js';

export interface Change {
  readonly table: string;
  readonly key?: string;
}

/** Emits whenever another process may have committed to one of the tables. Never fails. */
export type WatchTables = (tables: readonly string[]) => Observable<Change>;

/** Tells subscribers of local commits at once, and of remote ones through one watch that runs only while needed. */
export class ChangeHints {
  readonly #subscribers = new Map<string, Set<Subscriber<string | undefined>>>();
  readonly #watched = new BehaviorSubject<string[]>([]);
  readonly #watch: Subscription;

  constructor(watch: WatchTables) {
    this.#watch = this.#watched
      .pipe(
        auditTime(0, asapScheduler),
        switchMap((tables) => (tables.length > 0 ? watch(tables) : EMPTY)),
      )
      .subscribe(({ table, key }) => this.#notify(table, key));
  }

  of(table: string): Observable<string | undefined> {
    return new Observable((subscriber) => {
      if (this.#watch.closed) return subscriber.complete();
      const subscribers = this.#subscribers.get(table) ?? new Set();
      this.#subscribers.set(table, subscribers.add(subscriber));
      if (subscribers.size === 1) this.#watched.next([...this.#subscribers.keys()]);
      return () => {
        subscribers.delete(subscriber);
        if (subscribers.size > 0) return;
        this.#subscribers.delete(table);
        this.#watched.next([...this.#subscribers.keys()]);
      };
    });
  }

  committed({ guards = [], writes = [] }: Commit): void {
    for (const { table, key } of guards) this.#notify(table.name, key);
    for (const { table } of writes) this.#notify(table.name);
  }

  close(): void {
    this.#watch.unsubscribe();
    for (const subscribers of this.#subscribers.values()) for (const subscriber of subscribers) subscriber.complete();
  }

  #notify(table: string, key?: string): void {
    for (const subscriber of [...(this.#subscribers.get(table) ?? [])]) subscriber.next(key);
  }
}
