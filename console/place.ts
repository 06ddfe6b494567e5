import { useEffect, useState } from 'preact/hooks';
import { toSearch, type Parameters } from './server/api.js';

/** Where the operator is. It is all in the URL's fragment, so it can be shared, and no server logs it. */
export class Place {
  readonly view: string;
  private readonly parameters: URLSearchParams;

  constructor(hash: string) {
    const [, view = '', search] = /^#?([^?]*)(.*)$/s.exec(hash) ?? [];
    [this.view, this.parameters] = [view, new URLSearchParams(search)];
  }

  get(name: string): string | undefined {
    return this.parameters.get(name) ?? undefined;
  }

  all(name: string): string[] {
    return this.parameters.getAll(name);
  }

  /** A link to here, with some parameters changed or, as `undefined`, removed. */
  with(changes: Parameters): string {
    const kept = Object.fromEntries([...this.parameters.keys()].map((name) => [name, this.all(name)]));
    return linkTo(this.view, { ...kept, ...changes });
  }
}

export function linkTo(view: string, parameters: Parameters = {}): string {
  return `#${view}${toSearch(parameters)}`;
}

export function go(link: string): void {
  location.hash = link;
}

export function usePlace(): Place {
  const [place, setPlace] = useState(() => new Place(location.hash));
  useEffect(() => {
    const follow = (): void => setPlace(new Place(location.hash));
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return place;
}

/** The one that a parameter names, or the first. Nothing, if it names one that is gone: another must not pass for it. */
export function chosenOf<Named extends { readonly name: string }>(
  all: readonly Named[],
  name: string | undefined,
): Named | undefined {
  return name === undefined ? all[0] : all.find((each) => each.name === name);
}
