import {
  connect,
  defer,
  distinctUntilChanged,
  filter,
  finalize,
  interval,
  map,
  merge,
  mergeMap,
  NEVER,
  partition,
  retry,
  share,
  startWith,
  takeUntil,
  throttle,
  throttleTime,
  throwError,
  timer,
  type Observable,
} from 'rxjs';
import { sharedCall } from '../async/shared-call.js';
import { whenAborted } from '../async/when-aborted.js';
import type { Checkpoint, Checkpoints } from '../consumers/checkpoints.js';
import { ALL_TOPICS, topicsSince, type Topics } from '../consumers/topics.js';
import { aborted, hasCode, IndexTableError } from '../errors.js';
import { limits } from '../limits.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { Catalog } from '../tables/catalog.js';
import { partitionsOf } from '../tables/generation.js';
import { generationFor } from '../tables/generation-choice.js';
import { isSameData } from '../values/plain-data.js';
import type { Demand } from './demand.js';
import type { WaitOptions } from './query-types.js';

const POLL_MS = 1_000;
const QUIET_MS = 20;
const RETRY_MS = 500;
/** When every query must run again, they then rest this long for each one that is open. */
const REST_PER_QUERY_MS = 1;
const BOTH_ENDS = { leading: true, trailing: true };

/** Live queries. Each runs again when a commit has its topic, never twice at once, so a slow one skips pages. */
export class Watcher {
  private open = 0;
  private readonly moves = new Map<Projection, Observable<Topics>>();

  constructor(
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly closing: AbortSignal,
    private readonly demand: Demand,
  ) {}

  /** `own` are the topics that concern it. Only the first read waits for the caller's position. */
  watch<Page>(
    projection: Projection,
    own: readonly string[],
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
        filter((topics) => topics === ALL_TOPICS || own.some((topic) => topics.has(topic))),
        startWith(undefined),
        mergeMap(readLatest),
        retry({ delay: (error: unknown) => (isPassing(error) ? timer(RETRY_MS) : throwError(() => error)) }),
        distinctUntilChanged<Page>(isSameData),
        takeUntil(merge(whenAborted(this.closing), aborts)),
        finalize(() => this.open--),
      );
    });
  }

  private movesOf(projection: Projection): Observable<Topics> {
    const rest = (): Observable<unknown> => timer(this.open * REST_PER_QUERY_MS);
    const moves =
      this.moves.get(projection) ??
      defer(() =>
        merge(this.checkpoints.changesOf(projection.name), interval(POLL_MS)).pipe(
          throttleTime(QUIET_MS, undefined, BOTH_ENDS),
          mergeMap(this.topicReader(projection)),
        ),
      ).pipe(
        // The calls that shared a read each give its result.
        distinctUntilChanged(),
        map(({ topics }) => topics),
        connect((all) => {
          const [unknown, known] = partition(all, (topics) => topics === ALL_TOPICS);
          return merge(known, unknown.pipe(throttle(rest, BOTH_ENDS)));
        }),
        share(),
      );
    this.moves.set(projection, moves);
    return moves;
  }

  /** Each read gives the topics of the commits since the read before it. */
  private topicReader(projection: Projection): () => Promise<{ readonly topics: Topics }> {
    let before: { readonly number?: number; readonly checkpoints: readonly Checkpoint[] } | undefined;
    return sharedCall(async () => {
      if (this.demand.isActive) await this.demand.meet(projection, {}, undefined, this.closing);
      const generation = generationFor(await this.catalog.read(projection.name), projection);
      const checkpoints = generation ? await this.checkpoints.readAll(partitionsOf(generation)) : [];
      const earlier = before?.number === generation?.number ? before?.checkpoints : undefined;
      before = { number: generation?.number, checkpoints };
      const each = checkpoints.map((checkpoint, at) => topicsSince(earlier?.[at]?.version ?? Infinity, checkpoint));
      const known = each.filter((topics) => topics !== ALL_TOPICS);
      const isKnown = earlier && known.length === each.length;
      return { topics: isKnown ? new Set(known.flatMap((topics) => [...topics])) : ALL_TOPICS };
    });
  }
}
