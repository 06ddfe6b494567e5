import type { ComponentChildren, JSX } from 'preact';
import { ApiError } from '../api.js';

export function Failure({ error }: { error: Error | undefined }): JSX.Element | null {
  if (!error) return null;
  return (
    <p class="notice bad" role="alert">
      {error instanceof ApiError && <code>{error.code}</code>} {error.message}
    </p>
  );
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
