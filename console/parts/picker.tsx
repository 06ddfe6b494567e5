import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { get, type Query } from '../api.js';
import { useLoaded } from '../use-task.js';
import { Empty, Failure } from './notices.js';

const PAGE_SIZE = '12';

export interface Pages<Page> {
  readonly page?: Page;
  readonly error?: Error;
  readonly next?: () => void;
  readonly previous?: () => void;
}

export interface Option {
  readonly label: string;
  readonly note: string;
  readonly isChosen: boolean;
  readonly choose: () => void;
}

/** Pages through a lookup, from its start again whenever one of `inputs` changes. */
export function usePages<Page extends { readonly cursor: string | null }>(
  path: string,
  query: Query,
  inputs: readonly unknown[],
): Pages<Page> {
  const start = useMemo(() => ({}), inputs);
  const [trail, setTrail] = useState({ start, cursors: [] as string[] });
  const cursors = trail.start === start ? trail.cursors : [];
  const cursor = cursors.at(-1);
  const load = (): Promise<Page> => get(path, { ...query, cursor, limit: PAGE_SIZE });
  const { result: page, error } = useLoaded(load, [start, cursor]);
  const following = page?.cursor;
  return {
    page,
    error,
    next: following ? () => following !== cursor && setTrail({ start, cursors: [...cursors, following] }) : undefined,
    previous: cursor ? () => setTrail({ start, cursors: cursors.slice(0, -1) }) : undefined,
  };
}

export function Picker(props: { pages: Pages<unknown>; options: readonly Option[]; none: string }): JSX.Element {
  const { page, error, next, previous } = props.pages;
  if (!page) return <Failure error={error} />;
  return (
    <>
      {props.options.length === 0 && <Empty>{props.none}</Empty>}
      <ul class="picker">
        {props.options.map(({ label, note, isChosen, choose }) => (
          <li>
            <button aria-pressed={isChosen} onClick={choose}>
              <span>{label}</span> <span class="muted">{note}</span>
            </button>
          </li>
        ))}
      </ul>
      {(next ?? previous) && (
        // A button that is disabled outright would lose the keyboard's focus on the last page.
        <div class="actions">
          <button aria-disabled={!previous} onClick={previous}>
            Previous
          </button>
          <button aria-disabled={!next} onClick={next}>
            Next
          </button>
        </div>
      )}
    </>
  );
}
