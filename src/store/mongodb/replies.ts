import { MongoServerError, type Long } from 'mongodb';

export interface CursorReply<Row> {
  /** Its id is zero once nothing follows. */
  readonly cursor: { readonly id: number | Long; readonly firstBatch: Row[] };
}

export interface WriteReply {
  readonly n: number;
  readonly upserted?: unknown[];
  readonly writeErrors?: { readonly code: number; readonly errmsg: string }[];
}

/** A raw command reports a failed write in a reply that is otherwise a success. */
export function throwWriteError({ writeErrors }: WriteReply, ...toleratedCodes: (number | undefined)[]): void {
  const error = writeErrors?.find(({ code }) => !toleratedCodes.includes(code));
  if (error) throw new MongoServerError(error);
}
