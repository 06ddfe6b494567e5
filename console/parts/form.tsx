import type { ComponentChildren, JSX } from 'preact';

interface FormProps {
  readonly class?: string;
  /** `read` gives a field's text by its name. */
  readonly onSubmit: (read: (name: string) => string) => unknown;
  readonly children: ComponentChildren;
}

export function Form({ onSubmit, ...rest }: FormProps): JSX.Element {
  return (
    <form
      {...rest}
      autocomplete="off"
      onSubmit={(event) => {
        event.preventDefault();
        const fields = new FormData(event.currentTarget);
        onSubmit((name) => String(fields.get(name) ?? ''));
      }}
    />
  );
}
