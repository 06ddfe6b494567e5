import type { Observable } from 'rxjs';
import type { Scalar } from '../values/plain-data.js';
import type { Bounds, KeyArgument, KeyOf, NextPart, Page, Paging, WaitOptions } from './query-types.js';

/** One group: how many rows have its key, and the sum of each summed path. */
export interface Total<Key = Scalar | readonly Scalar[], Summed extends string = string> {
  readonly key: Key;
  readonly count: number;
  readonly sum: Readonly<Record<Summed, number>>;
}

export interface TopOptions<Summed extends string = string, Part = Scalar> extends WaitOptions, Bounds<Part> {
  /** One of the summed paths, or the count of rows. */
  readonly by: Summed | 'count';
  /** The default is 10, and the most 10,000. */
  readonly limit?: number;
}

type WholeKeyArguments<Key extends unknown[]> = Key extends []
  ? [key?: readonly [], options?: WaitOptions]
  : [key: Readonly<Key> | (1 extends Key['length'] ? Key[0] : never), options?: WaitOptions];

/** `Key` is the key's parts. */
export interface TotalsQueries<Key extends unknown[] = Scalar[], Summed extends string = string> {
  /** Nothing, where no row has the key. */
  get(...args: WholeKeyArguments<Key>): Promise<Total<KeyOf<Key>, Summed> | undefined>;
  /** The groups under some leading parts of the key, in the order of their keys. */
  list<const Given extends KeyArgument<Key> = []>(
    key?: Given,
    options?: WaitOptions & Bounds<NextPart<Key, Given>> & Paging,
  ): Promise<Page<Total<KeyOf<Key>, Summed>>>;
  /** The largest first, and ties by key. It reads every group under the key. */
  top<const Given extends KeyArgument<Key>>(
    key: Given,
    options: TopOptions<Summed, NextPart<Key, Given>>,
  ): Promise<{ readonly items: Total<KeyOf<Key>, Summed>[] }>;
  /** The page of `list` now, and again whenever it has changed. */
  watch<const Given extends KeyArgument<Key> = []>(
    key?: Given,
    options?: WaitOptions & Bounds<NextPart<Key, Given>> & Paging,
  ): Observable<Page<Total<KeyOf<Key>, Summed>>>;
}
