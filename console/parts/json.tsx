import type { JSX } from 'preact';

export function Json({ of }: { of: unknown }): JSX.Element {
  return <pre>{JSON.stringify(of, null, 2)}</pre>;
}
