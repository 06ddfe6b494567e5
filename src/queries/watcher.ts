import {
  defer,
  distinctUntilChanged,
  finalize,
  interval,
  merge,
  mergeMap,
  NEVER,
  retry,
  share,
  startWith,
  takeUntil,
  throttleTime,
  throwError,
  timer,
  type Observable,
} from 'rxjs';
import { sharedCall } from '../async/shared-call.js';
import { whenAborted } from '../async/when-aborted.js';
import type { Checkpoints } from '../consumers/checkpoints.js';
import { aborted, hasCode, IndexTableError } from '../errors.js';
import { limits } from '../limits.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { Catalog } from '../tables/catalog.js';
import { generationFor, partitionsOf } from '../tables/generation.js';
import { isSameData } from '../values/plain-data.js';
import type { WaitOptions } from './query-types.js';

const POLL_MS = 1_000;
const QUIET_MS = 20;
const RETRY_MS = 500;

/** Live queries. Each runs again when its projection has moved, never twice at once, so a slow one skips pages. */
export class Watcher {
  private open = 0;
  private readonly moves = new Map<Projection, Observable<unknown>>();

  constructor(
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly closing: AbortSignal,
  ) {}

  /** Only the first read waits for the caller's position. */
  watch<Page>(
    projection: Projection,
    { waitFor, signal }: WaitOptions,
    read: (waitFor: Position | undefined) => Promise<Page>,
  ): Observable<Page> {
    return defer(() => {
      if (this.open >= limits.liveQueries) {
        throw new IndexTableError('overloaded', `${limits.liveQueries} live queries are already open`);
      }
      this.open++;
      const readLatest = sharedCall(async () => {
        const page = await read(waitFor);
        waitFor = undefined;
        return page;
      });
      // An inline projection waits for the latest event even without `waitFor`, and may be behind for a while.
      const isPassing = (error: unknown): boolean =>
        hasCode(error, 'unavailable', 'not-ready') || (hasCode(error, 'timeout') && waitFor === undefined);
      const aborts = signal ? whenAborted(signal).pipe(mergeMap(() => throwError(() => aborted(signal)))) : NEVER;
      return this.movesOf(projection).pipe(
        startWith(undefined),
        mergeMap(readLatest),
        retry({ delay: (error: unknown) => (isPassing(error) ? timer(RETRY_MS) : throwError(() => error)) }),
        distinctUntilChanged<Page>(isSameData),
        takeUntil(merge(whenAborted(this.closing), aborts)),
        finalize(() => this.open--),
      );
    });
  }

  private movesOf(projection: Projection): Observable<unknown> {
    const { catalog, checkpoints } = this;
    const readVersions = sharedCall(async () => {
      const generation = generationFor(await catalog.read(projection.name), projection);
      const reached = generation ? await checkpoints.readAll(partitionsOf(generation)) : [];
      return [generation?.number, ...reached.map((checkpoint) => checkpoint.version)].join();
    });
    const moves =
      this.moves.get(projection) ??
      merge(checkpoints.changes, interval(POLL_MS)).pipe(
        throttleTime(QUIET_MS, undefined, { leading: true, trailing: true }),
        mergeMap(readVersions),
        distinctUntilChanged(),
        share(),
      );
    this.moves.set(projection, moves);
    return moves;
  }
}
