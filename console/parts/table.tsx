import type { ComponentChildren, JSX } from 'preact';

interface TableProps {
  readonly label: string;
  readonly columns: readonly string[];
  /** How many of the last columns hold numbers. */
  readonly numbers?: number;
  readonly rows: readonly (readonly ComponentChildren[])[];
}

/** It scrolls sideways where the screen is too narrow. */
export function Table({ label, columns, numbers = 0, rows }: TableProps): JSX.Element {
  const classOf = (at: number): string | undefined => (at >= columns.length - numbers ? 'number' : undefined);
  return (
    <div class="scrolls" tabIndex={0}>
      <table class="lined" aria-label={label}>
        <thead>
          <tr>
            {columns.map((column, at) => (
              <th class={classOf(at)}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells) => (
            <tr>
              {cells.map((cell, at) => (
                <td class={classOf(at)}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
