import type { JSX } from 'preact';

export interface Bar {
  readonly label: string;
  readonly value: number;
  readonly text: string;
}

/** A bar chart that is also a table, so that labels of any length fit and a screen reader can follow it. */
export function Bars({ title, bars }: { title: string; bars: readonly Bar[] }): JSX.Element {
  const most = Math.max(...bars.map(({ value }) => Math.abs(value)));
  return (
    <table class="bars">
      <caption>{title}</caption>
      <tbody>
        {bars.map(({ label, value, text }) => (
          <tr>
            <th scope="row" title={label}>
              {label}
            </th>
            <td>
              {value !== 0 && (
                <div
                  class={`bar ${value < 0 ? 'bad' : 'busy'}`}
                  style={{ width: `${(100 * Math.abs(value)) / most}%` }}
                />
              )}
            </td>
            <td class="number">{text}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
