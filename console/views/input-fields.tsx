import type { JSX } from 'preact';
import type { JsonSchema } from '../../src/schemas/json-schema.js';

interface Field {
  /** Of the form's control. A field's own name could be that of another control. */
  readonly control: string;
  readonly name: string;
  readonly isRequired: boolean;
  /** Text is sent as typed. All else is typed as JSON, which a number or a choice already is. */
  readonly kind: 'text' | 'number' | 'choice' | 'json';
  readonly choices: readonly unknown[];
  readonly hint: string;
}

/** A control for each field of a command's input, or one for the whole where its schema names no fields. */
export function InputFields({ schema }: { schema: JsonSchema | null }): JSX.Element {
  return (
    <>
      {fieldsOf(schema).map((field) => (
        <div class="field">
          <label for={field.control}>{field.name}</label>
          <Control field={field} />
        </div>
      ))}
    </>
  );
}

export function readInput(schema: JsonSchema | null, read: (control: string) => string): unknown {
  const given = fieldsOf(schema).flatMap(({ control, name, kind, isRequired }) => {
    const text = read(control);
    if (text === '' && !isRequired) return [];
    return [[name, kind === 'text' ? text : kind === 'number' ? Number(text) : parseJson(name, text)] as const];
  });
  return schema?.properties ? Object.fromEntries(given) : given[0]?.[1];
}

function Control({ field: { control, kind, isRequired, choices, hint } }: { field: Field }): JSX.Element {
  const common = { id: control, name: control, required: isRequired };
  if (kind === 'json') return <textarea {...common} placeholder={hint} rows={3} spellcheck={false} />;
  if (kind === 'number') return <input {...common} placeholder={hint} type="number" step="any" />;
  if (kind === 'text') return <input {...common} placeholder={hint} required={false} />;
  return (
    <select {...common}>
      {!isRequired && <option />}
      {choices.map((choice) => (
        <option value={JSON.stringify(choice)}>{String(choice)}</option>
      ))}
    </select>
  );
}

function fieldsOf(schema: JsonSchema | null): Field[] {
  const { properties = { Input: {} }, required = schema?.properties ? [] : ['Input'] } = schema ?? {};
  return Object.entries<JsonSchema>(properties).map(([name, { type, format, enum: members }], at) => {
    const isRequired = (required as string[]).includes(name);
    const choices = members ?? (type === 'boolean' ? [true, false] : []);
    const isNumber = type === 'number' || type === 'integer';
    const kind = choices.length > 0 ? 'choice' : type === 'string' ? 'text' : isNumber ? 'number' : 'json';
    const hints = [
      !isRequired && 'optional',
      kind === 'json' && 'JSON',
      format === 'date-time' && '2024-05-31T09:30:00Z',
    ];
    return { control: `field-${at}`, name, isRequired, kind, choices, hint: hints.filter(Boolean).join(': ') };
  });
}

function parseJson(name: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${name} is not JSON: ${(cause as Error).message}`, { cause });
  }
}
