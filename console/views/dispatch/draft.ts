import { useState } from 'preact/hooks';

const PREFIX = 'indextable-draft.';

/** What is in a form's controls, each under its field's path and its part: `["to"] text`. */
export type Entries = Readonly<Record<string, string>>;

/** A command's form. It outlives a reload, as a command that may have taken effect must keep its key. */
export interface Draft {
  readonly entries: Entries;
  /** What was last sent. */
  readonly sent?: Sent;
}

export interface Sent {
  readonly input: unknown;
  readonly key: string;
  readonly isInDoubt: boolean;
}

export function useDraft(command: string): [Draft, (change: (draft: Draft) => Draft) => void] {
  const stored = (): Draft => JSON.parse(sessionStorage.getItem(PREFIX + command) ?? '{"entries":{}}');
  const [draft, setDraft] = useState(stored);
  // From what is stored, as a second click may come before the page has been drawn again.
  const update = (change: (draft: Draft) => Draft): void => {
    const changed = change(stored());
    sessionStorage.setItem(PREFIX + command, JSON.stringify(changed));
    setDraft(changed);
  };
  return [draft, update];
}

/** `crypto.randomUUID` is missing on a page that came by plain HTTP from another machine. */
export function randomId(): string {
  return crypto.getRandomValues(new BigUint64Array(2)).join('-');
}

export function forgetDrafts(): void {
  for (const name of Object.keys(sessionStorage)) if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
}
