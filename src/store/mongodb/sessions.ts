import { createHash, randomBytes } from 'node:crypto';
import { Binary, type ClientSession, type MongoClient } from 'mongodb';

const TAG_BYTES = 10;
const ID_BYTES = 16;

/**
 * Sessions whose ids start with a tag of their process. An idle transaction shows nothing else in `$currentOp` that we
 * could set on a user's own client.
 */
export class Sessions {
  readonly #idle: ClientSession[] = [];
  readonly #tag: Buffer;

  constructor(
    private readonly client: MongoClient,
    processId: string,
  ) {
    this.#tag = tagOf(processId);
  }

  take(): ClientSession {
    return this.#idle.pop() ?? this.#start(Buffer.concat([this.#tag, randomBytes(ID_BYTES - TAG_BYTES)]));
  }

  /** The same session on the server, without the driver's memory of a transaction. */
  reopen({ serverSession }: ClientSession): ClientSession {
    const session = this.#start(serverSession.id.id.buffer);
    session.serverSession.txnNumber = serverSession.txnNumber;
    return session;
  }

  giveBack(session: ClientSession): void {
    // The connection decides what a read waits for. Left set, this would make every write wait too.
    session.operationTime = undefined;
    this.#idle.push(session);
  }

  /** For a session on which a command may still be running. */
  discard(session: ClientSession): void {
    session.endSession().catch(() => undefined);
  }

  close(): void {
    for (const session of this.#idle.splice(0)) this.discard(session);
  }

  #start(id: Uint8Array): ClientSession {
    // Only a causally consistent session learns the time of its replies.
    const session = this.client.startSession({ causalConsistency: true });
    session.serverSession.id = { id: new Binary(id, Binary.SUBTYPE_UUID) };
    // Keeps the driver from lending a tagged session to the user's own code once we end it.
    session.serverSession.isDirty = true;
    return session;
  }
}

/** A filter for the ids of one process's sessions. */
export function sessionIdsOf(processId: string): { $gte: Binary; $lte: Binary } {
  const padded = (byte: number): Binary =>
    new Binary(Buffer.concat([tagOf(processId), Buffer.alloc(ID_BYTES - TAG_BYTES, byte)]), Binary.SUBTYPE_UUID);
  return { $gte: padded(0x00), $lte: padded(0xff) };
}

function tagOf(processId: string): Buffer {
  return createHash('sha256').update(processId).digest().subarray(0, TAG_BYTES);
}
