import { BehaviorSubject, distinctUntilChanged, map, of, switchMap, timer, type Observable } from 'rxjs';

/** Fewer documents than this are not worth reopening a change stream for. */
const HEAVY = 4_000;
const LINGER_MS = 300;

/** A change stream makes the server read every document that is written, which slows large writes by a third. */
export class HeavyWrites {
  readonly #running = new BehaviorSubject(0);

  readonly areUnderWay: Observable<boolean> = this.#running.pipe(
    switchMap((count, index) => (count > 0 || index === 0 ? of(count > 0) : timer(LINGER_MS).pipe(map(() => false)))),
    distinctUntilChanged(),
  );

  async track<Result>(documents: number, write: () => Promise<Result>): Promise<Result> {
    if (documents < HEAVY) return write();
    this.#running.next(this.#running.value + 1);
    try {
      return await write();
    } finally {
      this.#running.next(this.#running.value - 1);
    }
  }
}
