import type { JSX } from 'preact';
import { useId } from 'preact/hooks';
import { isRecord } from '../../../src/values/plain-data.js';
import { randomId, type Entries } from './draft.js';
import { addedIn, entryOf, type Field, type Part } from './fields.js';
import { LOCAL_ZONE } from './read-text.js';

interface Props {
  readonly field: Field;
  readonly entries: Entries;
  readonly enter: (changes: Entries) => void;
  /** By the field's id. */
  readonly errors: ReadonlyMap<string, string>;
}

const INPUT_TYPES: Readonly<Record<string, string>> = { time: 'datetime-local', day: 'date' };

export function FieldView(props: Props): JSX.Element | null {
  const { field, entries, enter, errors } = props;
  const { label, schema, variant, isChoice, isRequired } = field;
  const id = useId();
  const error = errors.get(field.id);
  // The one value that it can have needs no question.
  if (variant?.kind === 'constant' && !isChoice && !error) return null;

  const bound = (part: Part, fallback = ''): { value: string; onInput: (event: Event) => void } => ({
    value: entries[entryOf(field, part)] ?? fallback,
    onInput: ({ currentTarget }) => enter({ [entryOf(field, part)]: (currentTarget as HTMLInputElement).value }),
  });
  const described = { 'aria-describedby': `${id}-about`, 'aria-invalid': !!error };
  const isGroup = variant?.kind === 'object' || variant?.kind === 'list';
  const isTyped = variant && !isGroup && variant.kind !== 'constant';
  const leftOut = 'default' in schema ? `default: ${JSON.stringify(schema.default)}` : 'optional';
  const about = [
    schema.description ?? variant?.schema.description,
    !isRequired && leftOut,
    variant?.kind === 'time' && field.value && `sent as ${field.value}`,
  ];
  const typed = {
    ...described,
    ...bound('text'),
    spellcheck: false,
    ...(isChoice ? { 'aria-label': `${label}, ${variant?.label}` } : { id }),
  };

  // Offered once there is a reason to think of it, as it is seldom meant.
  const [text, isMeantEmpty] = [entries[entryOf(field, 'text')], !!entries[entryOf(field, 'empty')]];
  const { minLength, minItems, format } = variant?.schema ?? {};
  const mayBeEmpty =
    !(minLength || minItems || format) &&
    (variant?.kind === 'list'
      ? field.children.length === 0
      : variant?.kind === 'text' && !text && (text === '' || !!error || isMeantEmpty));

  const content = (
    <>
      {isChoice && (
        <select
          id={id}
          {...described}
          value={variant?.label ?? ''}
          onChange={({ currentTarget }) =>
            enter({ [entryOf(field, 'variant')]: currentTarget.value, [entryOf(field, 'text')]: '' })
          }
        >
          <option value="">{isRequired ? 'Choose…' : 'Leave it out'}</option>
          {field.variants.map((each) => (
            <option key={each.label} value={each.label}>
              {each.label}
            </option>
          ))}
        </select>
      )}
      {isTyped && (
        <div class="inline">
          {variant.kind === 'json' ? (
            <textarea {...typed} rows={3} />
          ) : (
            <input
              {...typed}
              type={INPUT_TYPES[variant.kind] as 'text'}
              step={variant.kind === 'time' ? 1 : undefined}
            />
          )}
          {variant.kind === 'time' && (
            <select aria-label={`Zone of ${label}`} {...bound('zone', LOCAL_ZONE)}>
              {[...new Set([LOCAL_ZONE, 'UTC'])].map((zone) => (
                <option>{zone}</option>
              ))}
            </select>
          )}
        </div>
      )}
      {isGroup && <Children {...props} />}
      {mayBeEmpty && (
        <label class="tick">
          <input
            type="checkbox"
            checked={isMeantEmpty}
            onChange={({ currentTarget }) => enter({ [entryOf(field, 'empty')]: currentTarget.checked ? 'yes' : '' })}
          />
          Send {label} empty
        </label>
      )}
      <div id={`${id}-about`} class="about" tabIndex={error ? -1 : undefined}>
        {about.some(Boolean) && <p>{about.filter(Boolean).join(' · ')}</p>}
        {error && <p class="cause">{error}</p>}
      </div>
    </>
  );
  if (isGroup && field.steps.length === 0 && !isChoice) return <div class="stack">{content}</div>;
  return (
    <div class="field" role={isGroup ? 'group' : undefined} aria-label={isGroup ? label : undefined}>
      {isGroup && !isChoice ? <span>{label}</span> : <label for={id}>{label}</label>}
      {content}
    </div>
  );
}

function Children(props: Props): JSX.Element {
  const { field, entries, enter } = props;
  const { items, prefixItems, properties, additionalProperties } = field.variant?.schema ?? {};
  const takesMore =
    field.variant?.kind === 'list' ? !prefixItems || isRecord(items) : !properties || isRecord(additionalProperties);
  const added = addedIn(entries, field);
  const setAdded = (steps: string[]): void => enter({ [entryOf(field, 'added')]: steps.join() });
  return (
    <div class={`stack ${field.steps.length > 0 ? 'nested' : ''}`}>
      {field.children.map((child) =>
        child.addedAs ? (
          <div class="inline" key={child.id}>
            {child.addedAs === 'named' && (
              <label class="field">
                name
                <input
                  value={child.path.at(-1)}
                  onInput={({ currentTarget }) => enter({ [entryOf(child, 'name')]: currentTarget.value })}
                />
              </label>
            )}
            <FieldView {...props} field={child} />
            <button
              type="button"
              aria-label={`Remove ${child.label}`}
              onClick={() => setAdded(added.filter((step) => step !== child.steps.at(-1)))}
            >
              ×
            </button>
          </div>
        ) : (
          <FieldView key={child.id} {...props} field={child} />
        ),
      )}
      {takesMore && (
        <button type="button" class="add" onClick={() => setAdded([...added, randomId()])}>
          Add to {field.label}
        </button>
      )}
    </div>
  );
}
