import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import type { Dispatched } from 'indextable';
import type { TransferRequest } from './bank.js';
import type { JoinedAnswer } from './joined-model.js';
import type { Details } from './people.js';

export interface Sent {
  readonly kind: 'sent';
  readonly lane: string;
  readonly command: 'Add' | 'TakeEmail' | 'DeleteUser' | 'RequestTransfer' | 'RequestExpress' | 'Enrol' | 'Change';
  readonly input: { id: string; token: string; amounts?: number[]; email?: string } & Partial<
    TransferRequest & Details
  >;
  /** Sent under an idempotency key, and again until the answer is final. */
  readonly isKeyed: boolean;
}

/** What a process asked, and what it was told. */
export type Note =
  | Sent
  | { readonly kind: 'acknowledged'; readonly token: string; readonly result: Dispatched }
  | { readonly kind: 'failed'; readonly token: string; readonly code: string }
  | {
      readonly kind: 'row';
      readonly projection: string;
      readonly id: string;
      readonly release?: number;
      readonly row: { readonly count: number } | null;
      /** The revision that was waited for, or the time before which every acknowledged command must show. */
      readonly sees?: { readonly revision: number } | { readonly allBefore: number };
    }
  | {
      readonly kind: 'joined';
      readonly projection: string;
      /** The counter and its revision that were waited for. */
      readonly id: string;
      readonly revision: number;
      readonly answer: JoinedAnswer;
    }
  | { readonly kind: 'untidyClose'; readonly message: string }
  | { readonly kind: 'owner'; readonly email: string; readonly expected: string; readonly found: string[] }
  | { readonly kind: 'listing'; readonly projection: string; readonly entries: number }
  | { readonly kind: 'rebuilt' | 'verified'; readonly projection: string }
  | { readonly kind: 'called'; readonly token: string; readonly key: string }
  | { readonly kind: 'amending'; readonly how: 'erase' | 'redact'; readonly id: string; readonly token: string }
  | { readonly kind: 'amended'; readonly token: string }
  | { readonly kind: 'notAmended'; readonly token: string; readonly code: string }
  | {
      readonly kind: 'shown';
      readonly source: string;
      /** When the read began. */
      readonly since: number;
      /** The personal values in its answer. */
      readonly values: string[];
    }
  | { readonly kind: 'violation'; readonly message: string };

export type Timed<Kind extends Note['kind'] = Note['kind']> = Extract<Note, { kind: Kind }> & { readonly at: number };

/** A file that outlives its process. Writes are synchronous, so kill -9 loses none. */
export class Journal {
  constructor(private readonly path: string) {}

  write(note: Note): void {
    appendFileSync(this.path, `${JSON.stringify({ ...note, at: Date.now() })}\n`);
  }

  read(): Timed[] {
    const lines = existsSync(this.path) ? readFileSync(this.path, 'utf8').split('\n').slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line));
  }
}

export function only<Kind extends Note['kind']>(kind: Kind, notes: readonly Timed[]): Timed<Kind>[] {
  return notes.filter((note) => note.kind === kind) as Timed<Kind>[];
}
