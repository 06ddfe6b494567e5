import type { JSX } from 'preact';
import { refresh } from '../server/cache.js';

export interface Option {
  readonly label: string;
  readonly note?: string;
  readonly link: string;
  readonly isChosen: boolean;
}

export function Picker({ options }: { options: readonly Option[] }): JSX.Element {
  return (
    <ul class="picker">
      {options.map(({ label, note, link, isChosen }) => (
        <li>
          <a href={link} aria-current={isChosen || undefined} onClick={isChosen ? refresh : undefined}>
            <span>{label}</span> <span class="muted">{note}</span>
          </a>
        </li>
      ))}
    </ul>
  );
}
