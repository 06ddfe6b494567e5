import type { JSX } from 'preact';
import { useId } from 'preact/hooks';
import { go, linkTo } from '../place.js';
import { Empty } from './notices.js';

interface ChoiceProps {
  readonly label: string;
  readonly options: readonly { readonly name: string; readonly title?: string }[];
  readonly chosen: { readonly name: string } | undefined;
  readonly linkOf: (name: string) => string;
}

/** A drop-down list, each of whose options leads to a place. */
export function Choice({ label, options, chosen, linkOf }: ChoiceProps): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={chosen?.name ?? ''} onChange={({ currentTarget }) => go(linkOf(currentTarget.value))}>
        {!chosen && <option value="" disabled />}
        {options.map(({ name, title = name }) => (
          <option key={name} value={name}>
            {title}
          </option>
        ))}
      </select>
    </div>
  );
}

/** Another projection starts the view afresh, as all else in the URL was about the one before. */
export function ProjectionChoice({
  view,
  ...rest
}: Pick<ChoiceProps, 'options' | 'chosen'> & { view: string }): JSX.Element {
  return <Choice label="Projection" {...rest} linkOf={(projection) => linkTo(view, { projection })} />;
}

export function NoSuch({ kind, name }: { kind: string; name: string | undefined }): JSX.Element {
  return <Empty>{name === undefined ? `This app has no ${kind}s.` : `This app has no ${kind} “${name}”.`}</Empty>;
}
