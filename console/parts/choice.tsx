import type { JSX } from 'preact';
import { useId, useState } from 'preact/hooks';

/** A drop-down list of named things, and the one that is chosen. */
export function useChoice<Named extends { readonly name: string }>(
  label: string,
  options: readonly Named[],
): [Named | undefined, JSX.Element] {
  const id = useId();
  const [name, setName] = useState<string>();
  const chosen = options.find((option) => option.name === name) ?? options[0];
  return [
    chosen,
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={chosen?.name} onChange={({ currentTarget }) => setName(currentTarget.value)}>
        {options.map((option) => (
          <option key={option.name}>{option.name}</option>
        ))}
      </select>
    </div>,
  ];
}
