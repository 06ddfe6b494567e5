import { setMaxListeners } from 'node:events';
import type { TableClient, TransactionAction } from '@azure/data-tables';
import { LRUCache } from 'lru-cache';
import pRetry from 'p-retry';
import { storeClosed } from '../../store-closed.js';
import type { Account } from './account.js';
import { isKind, toFailure, type Kind } from './failures.js';
import type { EntityOperation, Place, Unit } from './transaction.js';

export const DEADLINES = { requestMs: 20_000, retryMs: 25_000, unreachableMs: 5_000 };
export type Deadlines = typeof DEADLINES;

export const MOST_PER_REPLY = 1_000;
/** The requests that one call has on their way at a time. */
export const AT_ONCE = { concurrency: 32 };

export interface Entity {
  readonly partitionKey: string;
  readonly rowKey: string;
  readonly etag: string;
}

/** A range of row keys in one partition. There is no other kind of query, so none scans beyond its range. */
export interface Query extends Place {
  readonly rowKeys: Readonly<Partial<Record<'eq' | 'ge' | 'gt' | 'le' | 'lt', string>>>;
  readonly select?: readonly string[];
}

export interface Reply<Found> {
  /** There may be none, and yet more to come. */
  readonly entities: readonly Found[];
  readonly continuation?: string;
}

/** Each request that the store makes, with its deadline and retries. All fail with a `RequestFailure`. */
export class Service {
  private readonly closing = new AbortController();
  private readonly clients = new LRUCache<string, TableClient>({
    max: 1_024,
    memoMethod: (table) => this.account.clientFor(table),
  });

  constructor(
    private readonly account: Account,
    private readonly deadlines: Deadlines,
  ) {
    setMaxListeners(0, this.closing.signal);
  }

  get signal(): AbortSignal {
    return this.closing.signal;
  }

  /** One reply. A table that does not exist is empty. */
  async query<Found extends Entity>(query: Query, top = MOST_PER_REPLY, continuation?: string): Promise<Reply<Found>> {
    const queryOptions = { filter: filterOf(query), select: query.select && ['RowKey', ...query.select] };
    try {
      return await this.retrying(async (abortSignal) => {
        const entities = this.clients.memo(query.table).listEntities({ queryOptions, abortSignal });
        const replies = entities.byPage({ maxPageSize: top, continuationToken: continuation });
        const reply = (await replies.next()).value as Found[] & { continuationToken?: string };
        return { entities: reply, continuation: reply.continuationToken };
      });
    } catch (error) {
      if (isKind(error, 'no-table')) return { entities: [] };
      throw error;
    }
  }

  async *replies<Found extends Entity>(query: Query, top?: () => number): AsyncGenerator<Reply<Found>> {
    let reply: Reply<Found> | undefined;
    do yield (reply = await this.query<Found>(query, top?.(), reply?.continuation));
    while (reply.continuation);
  }

  async all<Found extends Entity>(query: Query): Promise<Found[]> {
    const all: Found[] = [];
    for await (const { entities } of this.replies<Found>(query)) all.push(...entities);
    return all;
  }

  /** By a filter, as the service limits how long a key in a URL's path may be. */
  async find<Found extends Entity>(place: Place, eq: string, select?: readonly string[]): Promise<Found | undefined> {
    const { table, partitionKey } = place;
    for await (const { entities } of this.replies<Found>({ table, partitionKey, rowKeys: { eq }, select })) {
      if (entities[0]) return entities[0];
    }
    return undefined;
  }

  /** Gives the new ETags by row key. To delete what is absent does nothing. It is never sent again once `in-doubt`. */
  async transact({ table, partitionKey, operations }: Unit): Promise<Map<string, string>> {
    for (let left = operations; left.length > 0;) {
      const actions = left.map((operation) => toAction(partitionKey, operation));
      try {
        const { subResponses } = await this.retrying(
          (abortSignal) => this.clients.memo(table).submitTransaction(actions, { abortSignal }),
          ['busy', 'unreachable'],
        );
        return new Map(left.map(({ rowKey }, at) => [rowKey, subResponses[at]?.etag ?? '']));
      } catch (error) {
        // The service names the operation that failed only where there are several.
        const failed = isKind(error, 'refused') ? left[left.length > 1 ? (error.operation ?? -1) : 0] : undefined;
        if (failed?.kind !== 'delete') throw error;
        left = left.filter((operation) => operation !== failed);
      }
    }
    return new Map();
  }

  /** Does nothing if the entity has changed or gone. In a transaction, the client drops the condition of a delete. */
  async deleteIfUnchanged({ table, partitionKey }: Place, { rowKey, etag }: Entity): Promise<void> {
    await this.retrying((abortSignal) =>
      this.clients.memo(table).deleteEntity(partitionKey, rowKey, { etag, abortSignal }),
    ).catch((error: Error) => (isKind(error, 'refused', 'no-table') ? undefined : Promise.reject(error)));
  }

  /** Waits for a while if a table of that name is still being deleted. */
  async createTable(table: string): Promise<void> {
    await this.retrying(
      (abortSignal) => this.clients.memo(table).createTable({ abortSignal }),
      ['busy', 'unreachable', 'in-doubt', 'no-table'],
    );
  }

  async deleteTable(table: string): Promise<void> {
    await this.retrying((abortSignal) => this.clients.memo(table).deleteTable({ abortSignal })).catch((error: Error) =>
      isKind(error, 'no-table') ? undefined : Promise.reject(error),
    );
  }

  /** The service tells only the second, so within that second this machine's clock stands in. */
  async now(place: Place): Promise<number> {
    let second = Number.NaN;
    await this.retrying((abortSignal) => {
      const queryOptions = { filter: filterOf({ ...place, rowKeys: { eq: 'time' } }) };
      const entities = this.clients.memo(place.table).listEntities({
        queryOptions,
        abortSignal,
        onResponse: ({ headers }) => (second = Date.parse(headers.get('date') ?? '')),
      });
      return entities.byPage().next();
    });
    return Math.min(Math.max(Date.now(), second), second + 999);
  }

  /** For work that is safe to repeat, and so is done again after a write of it was left `in-doubt`. */
  untilCertain<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.withBackoff(work, ['in-doubt']);
  }

  close(): void {
    this.closing.abort(storeClosed());
  }

  private retrying<Result>(
    request: (signal: AbortSignal) => Promise<Result>,
    kinds: Kind[] = ['busy', 'unreachable', 'in-doubt'],
  ): Promise<Result> {
    const attempt = async (): Promise<Result> => {
      // Not `AbortSignal.any`: each signal made so stays in memory for as long as the store's own does.
      const controller = new AbortController();
      const abort = (): void => controller.abort();
      const timer = setTimeout(abort, this.deadlines.requestMs);
      this.signal.addEventListener('abort', abort);
      try {
        return await request(controller.signal);
      } catch (error) {
        throw toFailure(error, this.account.description);
      } finally {
        clearTimeout(timer);
        this.signal.removeEventListener('abort', abort);
      }
    };
    return this.withBackoff(attempt, kinds);
  }

  private withBackoff<Result>(work: () => Promise<Result>, kinds: Kind[]): Promise<Result> {
    const [{ retryMs, unreachableMs }, startedAt] = [this.deadlines, performance.now()];
    return pRetry(work, {
      ...{ retries: Infinity, minTimeout: 20, maxTimeout: 2_000, randomize: true, signal: this.signal },
      shouldRetry: ({ error }) =>
        isKind(error, ...kinds) &&
        performance.now() < startedAt + (error.kind === 'unreachable' ? unreachableMs : retryMs),
    });
  }
}

function filterOf({ partitionKey, rowKeys }: Query): string {
  const bounds = Object.entries(rowKeys).map(([test, key]) => ` and RowKey ${test} '${key.replaceAll("'", "''")}'`);
  return `PartitionKey eq '${partitionKey}'${bounds.join('')}`;
}

function toAction(partitionKey: string, { kind, rowKey, properties, etag }: EntityOperation): TransactionAction {
  const entity = { partitionKey, rowKey, ...properties };
  if (kind === 'insert') return ['create', entity];
  if (kind === 'upsert') return ['upsert', entity, 'Replace'];
  if (kind === 'delete') return ['delete', entity];
  return ['update', entity, kind === 'merge' ? 'Merge' : 'Replace', { etag }];
}
