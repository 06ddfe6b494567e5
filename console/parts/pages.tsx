import type { JSX } from 'preact';
import { go, type Place } from '../place.js';
import type { Ask } from '../server/api.js';
import { useLive, type Outcome } from '../server/cache.js';

export const PAGE_SIZE = 50;

interface Paged {
  readonly cursor: string | null;
}

/** The page that the URL names. `trail` is the parameter with the cursor of each page before it, which Previous needs. */
export function usePage<Page extends Paged>(
  ask: Ask,
  place: Place,
  trail: string,
): [Outcome<Page>, JSX.Element | null] {
  const cursors = place.all(trail);
  const cursor = cursors.at(-1);
  const outcome = useLive<Page>(
    ask.body
      ? { ...ask, body: { ...ask.body, cursor, limit: PAGE_SIZE } }
      : { ...ask, query: { ...ask.query, cursor, limit: String(PAGE_SIZE) } },
  );
  const next = outcome.answer?.cursor;
  const turn = (to: string[]) => () => go(place.with({ [trail]: to }));
  const pager = (
    <Pager
      number={cursors.length + 1}
      previous={cursor === undefined ? undefined : turn(cursors.slice(0, -1))}
      next={next ? turn([...cursors, next]) : undefined}
    />
  );
  return [outcome, pager];
}

export function Pager(props: { number: number; previous?: () => void; next?: () => void }): JSX.Element | null {
  const { number, previous, next } = props;
  if (!previous && !next) return null;
  // A button that is disabled outright would lose the keyboard's focus on the last page.
  return (
    <div class="pager">
      <button aria-disabled={!previous} onClick={previous}>
        Previous
      </button>
      <span class="muted">Page {number}</span>
      <button aria-disabled={!next} onClick={next}>
        Next
      </button>
    </div>
  );
}
