import type { ComponentChildren, JSX } from 'preact';
import { clock } from '../format.js';
import { ApiError } from '../server/api.js';
import type { Action, Outcome } from '../server/cache.js';

/** `at` is for an error that nothing will replace when its cause has passed. */
export function Failure({ error, at }: { error: Error | null | undefined; at?: number }): JSX.Element | null {
  if (!error) return null;
  return (
    <p class="notice bad" role="alert">
      {at !== undefined && `At ${clock(at)}: `}
      {error instanceof ApiError && <code>{error.code}</code>} {error.message}
    </p>
  );
}

/** It gives its time, so it stays true. */
export function ActionFailure({ of: { error, submittedAt } }: { of: Action<unknown> }): JSX.Element | null {
  if (!error) return null;
  return (
    <p class={`notice ${error.isInDoubt ? 'wary' : 'bad'}`} role="alert">
      What you asked for at {clock(submittedAt)} {error.isInDoubt ? 'may or may not have taken effect' : 'failed'}:{' '}
      <code>{error.code}</code> {error.message}
    </p>
  );
}

export function Loading({ children = 'Loading…' }: { children?: ComponentChildren }): JSX.Element {
  return (
    <p class="empty" aria-busy="true">
      {children}
    </p>
  );
}

/** The answer as `children` show it, or why there is none. */
export function Loaded<Answer>(props: {
  from: Outcome<Answer> & { readonly at?: number };
  children: (answer: Answer) => ComponentChildren;
}): JSX.Element {
  const { answer, error, at } = props.from;
  return error ? <Failure error={error} at={at} /> : answer === undefined ? <Loading /> : <>{props.children(answer)}</>;
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function NeedsAdmin({ to }: { to: string }): JSX.Element {
  return (
    <p class="muted">
      To {to}, start the server with <code>--admin</code>.
    </p>
  );
}
